"""A team's list of servers, and one action on many of them."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from monitoring.formatting import counted
from portchecks.accounts.models import Team
from portchecks.actions import ACTIONS, act_on_many
from portchecks.inventory import parenting
from portchecks.inventory.filters import Filter
from portchecks.inventory.models import Check, Server, Status, Tag
from portchecks.web.access import get_team
from portchecks.web.fields import ProfileField, ServerField, TagsField, interval_field
from portchecks.web.forms import form_page, ticked, writing
from portchecks.web.live.rendering import render_live
from portchecks.web.live.timing import ms_until
from portchecks.web.servers import overview
from portchecks.web.servers.failing_channels import failing_channels

PAGE_SIZE = 50


def server_list(request: HttpRequest, slug: str) -> HttpResponse:
    team, wanted = get_team(request, slug), Filter.from_query(request.GET)
    sort = request.GET.get("sort", "")
    sort = sort if sort in overview.SORTS else ""
    server_ids, totals, troubled_ids = overview.survey(team, wanted, sort)
    page = Paginator(server_ids, PAGE_SIZE).get_page(request.GET.get("page"))
    rows = overview.rows(team, list(page), troubled_ids)
    context = {
        "team": team,
        "filter": wanted,
        "sort": sort,
        "totals": [(name, count, overview.CONDITIONS[name]) for name, count in totals.items()],
        "problems": sum(totals[name] for name in overview.PROBLEMS),
        "page": page,
        "rows": rows.servers,
        "failing_channels": failing_channels(team),
        "refresh_in_ms": ms_until(rows.next_change),
        # A refresh renders none of what follows.
        "sorts": overview.SORTS,
        "statuses": Status.choices,
        "tags": Tag.objects.of(team).names,
        "bulk_form": lambda: BulkForm(team),
    }
    return render_live(request, "servers/list.html", "servers/_list.html", context)


class BulkForm(forms.Form):
    action = forms.ChoiceField(choices=ACTIONS.items())
    interval = interval_field(required=False)
    tags = TagsField()
    profile = ProfileField()
    parent = ServerField()

    def __init__(self, team: Team, data: Any = None) -> None:
        super().__init__(data, auto_id="bulk_%s")
        ProfileField.offer(self.fields["profile"], team)
        ServerField.offer(self.fields["parent"], team)


@require_POST
def bulk_action(request: HttpRequest, slug: str) -> HttpResponse:
    team, wanted = get_team(request, slug), Filter.from_query(request.GET)
    back = reverse("servers", args=[slug], query=request.GET)
    servers, checks = wanted.servers(team), wanted.checks(team)
    if not request.POST.get("all"):
        ids = ticked(request, "server")
        servers, checks = servers.filter(pk__in=ids), checks.filter(server__in=ids)
    form = BulkForm(team, request.POST)
    if not servers.exists():
        messages.error(request, "Nothing was selected.")
        return redirect(back)
    if form.is_valid():
        if form.cleaned_data["action"] == "delete" and "confirmed" not in request.POST:
            return _confirm_deletion(request, team, back, servers, checks, wanted)
        with writing(form):
            messages.success(request, act_on_many(team, servers, checks, wanted, form.cleaned_data))
    for errors in form.errors.values():
        messages.error(request, f"Nothing was changed. {errors[0]!s}")
    return redirect(back)


def _confirm_deletion(
    request: HttpRequest,
    team: Team,
    back: str,
    servers: QuerySet[Server],
    checks: QuerySet[Check],
    wanted: Filter,
) -> HttpResponse:
    some_checks, some_servers = counted(checks.count(), "check"), counted(servers.count(), "server")
    what = f"{some_checks} on {some_servers}" if wanted.narrows_checks else some_servers
    names = ", ".join(servers.order_by("name").values_list("name", flat=True)[:10])
    return form_page(
        request,
        team,
        f"Delete {what}?",
        back,
        explanation=f"Among them: {names}. This removes {some_checks}, and cannot be undone.",
        warning="" if wanted.narrows_checks else parenting.warn_of_orphans(servers),
        destroys="Delete",
        hidden=[
            ("confirmed", "yes"),
            *(
                (name, v)
                for name in ("action", "all", "server")
                for v in request.POST.getlist(name)
            ),
        ],
    )
