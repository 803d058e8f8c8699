"""One action on the ticked servers, or on all that match the dashboard's filter."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from portchecks.accounts.models import Team
from portchecks.inventory import profiles, tagging, writes
from portchecks.inventory.filters import Filter
from portchecks.inventory.models import Check, Server
from portchecks.web.access import get_team
from portchecks.web.editing import actions
from portchecks.web.forms.base import writing
from portchecks.web.forms.fields import ProfileField, TagsField, interval_field
from portchecks.web.forms.page import form_page
from portchecks.web.wording import counted

ACTIONS = {
    "check_now": "Check now",
    "pause": "Pause",
    "resume": "Resume",
    "interval": "Set interval",
    "tag": "Add tags",
    "untag": "Remove tags",
    "profile": "Apply a profile",
    "delete": "Delete",
}


class BulkForm(forms.Form):
    action = forms.ChoiceField(choices=ACTIONS.items())
    interval = interval_field(required=False)
    tags = TagsField()
    profile = ProfileField()

    def __init__(self, team: Team, *arguments: Any) -> None:
        super().__init__(*arguments, auto_id="bulk_%s")
        ProfileField.offer(self.fields["profile"], team)


@require_POST
def bulk_action(request: HttpRequest, slug: str) -> HttpResponse:
    team, wanted = get_team(request, slug), Filter.from_query(request.GET)
    back = reverse("servers", args=[slug], query=request.GET)
    servers, checks = wanted.servers(team), wanted.checks(team)
    if not request.POST.get("all"):
        ticked = [int(pk) for pk in request.POST.getlist("server") if pk.isdecimal()]
        servers, checks = servers.filter(pk__in=ticked), checks.filter(server__in=ticked)
    form = BulkForm(team, request.POST)
    if not servers.exists():
        messages.error(request, "Nothing was selected.")
        return redirect(back)
    if form.is_valid():
        if form.cleaned_data["action"] == "delete" and "confirmed" not in request.POST:
            return _confirm_deletion(request, team, back, servers, checks, wanted)
        with writing(form):
            messages.success(request, _act(team, servers, checks, wanted, form.cleaned_data))
    for errors in form.errors.values():
        messages.error(request, f"Nothing was changed. {errors[0]!s}")
    return redirect(back)


def _act(
    team: Team,
    servers: QuerySet[Server],
    checks: QuerySet[Check],
    wanted: Filter,
    fields: dict[str, Any],
) -> str:
    match fields["action"]:
        case "interval":
            changed = writes.set_interval(team, checks, fields["interval"])
            return f"Changed the interval of {counted(changed, 'port')}."
        case "tag":
            return f"Tagged {counted(tagging.add_tags(team, servers, fields['tags']), 'server')}."
        case "untag":
            changed = tagging.remove_tags(team, servers, fields["tags"])
            return f"Untagged {counted(changed, 'server')}."
        case "profile":
            profile = profiles.profile_named(team, fields["profile"]) if fields["profile"] else None
            changed = profiles.apply_profile(team, servers, profile)
            return f"Set the profile of {counted(changed, 'server')}."
        case "delete" if wanted.narrows_checks:
            return f"Deleted {counted(writes.delete_checks(checks), 'check')}."
        case "delete":
            return f"Deleted {counted(writes.delete_servers(team, servers), 'server')}."
    action: actions.Action = getattr(actions, fields["action"])
    return action(checks)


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
