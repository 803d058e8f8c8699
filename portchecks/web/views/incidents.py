from django.core.paginator import Paginator
from django.db.models import BooleanField, ExpressionWrapper, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from portchecks.accounts.models import Team
from portchecks.alerts.models import Incident
from portchecks.web.access import get_team, teams_of
from portchecks.web.live import render_live

PAGE_SIZE = 50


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
    return render_live(request, "incidents/list.html", "incidents/_list.html", context)
