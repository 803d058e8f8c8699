"""The mail for one delivery. Its wording is in templates/emails/."""

from datetime import timedelta
from email.utils import format_datetime

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.utils import DNS_NAME
from django.template.loader import render_to_string
from django.urls import reverse

from monitoring.hosts import display_host, endpoint
from portchecks.alerts.models import Delivery, Incident

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


def compose(delivery: Delivery, in_reply_to: Delivery | None = None) -> EmailMessage:
    incident = delivery.incident
    lasted = (incident.resolved_at or incident.opened_at) - incident.first_seen_at
    context = {
        "incident": incident,
        "team": _one_line(delivery.team.name),
        "server": _one_line(incident.server_name),
        "label": _one_line(incident.label),
        "host": display_host(incident.host),
        "endpoint": endpoint(incident.host, incident.port),
        "lasted": spell_duration(lasted),
        "link": _link(incident),
    }
    headers = {
        "Message-ID": _message_id(delivery),
        # A mail that had to wait still sorts where it belongs.
        "Date": format_datetime(delivery.created_at),
        "Auto-Submitted": "auto-generated",
    }
    if in_reply_to is not None:
        headers["In-Reply-To"] = headers["References"] = _message_id(in_reply_to)
    name = "alert" if delivery.event == Delivery.Event.OPENED else "recovery"
    return EmailMessage(
        subject=_one_line(render_to_string(f"emails/{name}_subject.txt", context)),
        body=render_to_string(f"emails/{name}.txt", context).strip() + "\n",
        to=[delivery.recipient],
        headers=headers,
    )


def spell_duration(duration: timedelta) -> str:
    """The largest unit and the next one down, such as "2 hours 5 minutes"."""
    seconds = max(1, round(duration.total_seconds()))  # The clock may have stepped back.
    amounts: list[tuple[int, str]] = []
    for unit, size in _UNITS:
        count, seconds = divmod(seconds, size)
        if count or amounts:
            amounts.append((count, unit))
    return " ".join(f"{n} {unit}{'' if n == 1 else 's'}" for n, unit in amounts[:2] if n)


def _message_id(delivery: Delivery) -> str:
    return f"<{delivery.message_id.hex}@{DNS_NAME}>"


def _link(incident: Incident) -> str:
    check = incident.port_check
    path = reverse("incidents") if check is None else reverse("server", args=[check.server_id])
    return f"{settings.PORTCHECKS_BASE_URL}{path}"


def _one_line(text: str) -> str:
    return " ".join(text.split())
