"""Lists of incidents, an incident's page, and what can be done from it."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db.models import BooleanField, ExpressionWrapper, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from monitoring.formatting import counted
from portchecks.accounts.models import Team
from portchecks.alerts.incidents import acknowledging
from portchecks.alerts.models import Delivery, Incident
from portchecks.web.access import get_own, get_team, teams_of
from portchecks.web.live.rendering import render_live

PAGE_SIZE = 50

_MOST_DELIVERIES = 200


def team_incidents(request: HttpRequest, slug: str) -> HttpResponse:
    team = get_team(request, slug)
    return _render(request, Incident.objects.of(team), team)


def all_incidents(request: HttpRequest) -> HttpResponse:
    teams = list(teams_of(request))
    if len(teams) == 1:
        return redirect("team_incidents", teams[0].slug)
    return _render(request, Incident.objects.filter(team__in=teams).select_related("team"), None)


def open_first(incidents: QuerySet[Incident]) -> QuerySet[Incident]:
    return incidents.order_by(
        ExpressionWrapper(Q(resolved_at=None), BooleanField()).desc(), "-opened_at", "-pk"
    )


def _render(request: HttpRequest, incidents: QuerySet[Incident], team: Team | None) -> HttpResponse:
    page = Paginator(open_first(incidents), PAGE_SIZE).get_page(request.GET.get("page"))
    context = {"team": team, "page": page, "problems": incidents.filter(resolved_at=None).count()}
    return render_live(request, "alerts/incident_list.html", "alerts/_incident_list.html", context)


class NoteForm(forms.Form):
    note = forms.CharField(
        required=False,
        max_length=acknowledging.MAX_NOTE_LENGTH,
        help_text="Optional. For the team.",
    )


class Step(NamedTuple):
    at: datetime
    text: str
    detail: str = ""


def incident_page(request: HttpRequest, incident_id: int) -> HttpResponse:
    incident = get_own(request, Incident, incident_id)
    context = {
        "team": incident.team,
        "incident": incident,
        "steps": sorted(_steps(incident), key=lambda step: step.at),
        "form": NoteForm(),
        "problems": int(not incident.resolved_at),
    }
    return render_live(request, "alerts/incident.html", "alerts/_incident.html", context)


@require_POST
def acknowledge(request: HttpRequest, incident_id: int) -> HttpResponse:
    incident = get_own(request, Incident, incident_id)
    chosen = Incident.objects.filter(pk=incident.pk)
    if "whole_server" in request.POST and incident.server_id:
        chosen = Incident.objects.filter(server=incident.server_id)
    try:
        count = acknowledging.acknowledge(incident.team, chosen, request.POST.get("note", ""))
        messages.success(request, f"Acknowledged {counted(count, 'incident')}.")
    except ValidationError as refusal:
        messages.error(request, refusal.messages[0])
    return redirect("incident", incident.pk)


@require_POST
def expect_it(request: HttpRequest, incident_id: int) -> HttpResponse:
    incident = get_own(request, Incident, incident_id)
    try:
        acknowledging.expect_it(incident)
    except ValidationError as refusal:
        messages.error(request, refusal.messages[0])
    return redirect("incident", incident.pk)


def _steps(incident: Incident) -> Iterator[Step]:
    yield Step(incident.first_seen_at, f"First seen {incident.observed}", incident.reason_sentence)
    yield Step(incident.opened_at, "Confirmed, and flapping" if incident.flapping else "Confirmed")
    if incident.acknowledged_at:
        text = f"Acknowledged by {incident.acknowledged_by}"
        yield Step(incident.acknowledged_at, text, incident.note)
    if incident.resolved_at:
        yield Step(incident.resolved_at, incident.get_resolution_display())
    for delivery in incident.deliveries.order_by("pk")[:_MOST_DELIVERIES]:
        attempts = f" after {delivery.attempts:,} attempts" if delivery.attempts > 1 else ""
        is_held = delivery.state == Delivery.State.WAITING and delivery.was_held
        state = (
            "held for maintenance or a delay" if is_held else delivery.get_state_display().lower()
        )
        yield Step(
            delivery.sent_at or delivery.created_at,
            f"{delivery}: {state}{attempts}",
            delivery.error,
        )
