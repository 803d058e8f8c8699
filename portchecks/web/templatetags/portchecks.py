from datetime import datetime

from django import forms, template
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html

from monitoring import spans
from monitoring.clock import to_datetime
from monitoring.hosts import display_host, endpoint
from monitoring.lateness import BUCKETS_MS
from monitoring.observations import Observation, Reason
from portchecks.accounts.models import Team
from portchecks.inventory.models import Status
from portchecks.web import access

register = template.Library()
register.filter("display_host", display_host)
register.filter("endpoint", endpoint)
register.filter("every", spans.every)
register.filter("span", spans.span)
register.filter("instant", to_datetime)


@register.simple_tag
def teams_of(request: HttpRequest) -> list[Team]:
    return list(access.teams_of(request))


@register.simple_tag
def icon(name: str) -> str:
    return format_html('<svg class="icon" aria-hidden="true"><use href="#icon-{}"/></svg>', name)


@register.simple_tag
def status_badge(status: str) -> str:
    return format_html(
        '<span class="status is-{}">{}{}</span>', status, icon(status), Status(status).label
    )


@register.filter
def status_label(status: str) -> str:
    return Status(status).label


@register.filter
def ago(moment: datetime) -> str:
    return format_html(
        '<time datetime="{}" title="{}">{} ago</time>',
        moment.isoformat(timespec="seconds"),
        f"{timezone.localtime(moment):%Y-%m-%d %H:%M:%S %Z}",
        lasting(moment, None),
    )


@register.filter
def lasting(start: datetime, end: datetime | None) -> str:
    return spans.span(((end or timezone.now()) - start).total_seconds())


@register.filter
def milliseconds(microseconds: int) -> str:
    return f"{microseconds / 1000:.1f} ms"


@register.filter
def bound(bucket_ms: int | None) -> str:
    """A bucket of `monitoring.lateness`, by its upper bound."""
    if bucket_ms is None:
        return "\N{EN DASH}"
    if bucket_ms == BUCKETS_MS[-1]:
        return f"over {spans.span(BUCKETS_MS[-2] / 1000)}"
    return f"{bucket_ms} ms" if bucket_ms < 1000 else f"{bucket_ms / 1000:g} s"


@register.filter
def ipv6_was_skipped(observations: list[Observation]) -> bool:
    reasons = {seen.reason for seen in observations if ":" in seen.address}
    return reasons == {Reason.NO_ROUTE}


@register.filter
def control(field: forms.BoundField) -> str:
    """The field's widget, in Bootstrap's classes."""
    kind = {"select": "form-select", "checkbox": "form-check-input"}.get(field.widget_type)
    classes = f"{kind or 'form-control'}{' is-invalid' if field.errors else ''}"
    return field.as_widget(attrs={"class": classes, "placeholder": False})
