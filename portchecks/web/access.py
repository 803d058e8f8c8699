"""Every view gets its team, server or check from here. What is another team's is a 404."""

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from portchecks.accounts.models import Team
from portchecks.inventory.models import Check, Server
from portchecks.web.live import is_refresh

_LAST_TEAM = "last_team"


def teams_of(request: HttpRequest) -> QuerySet[Team]:
    return Team.objects.filter(members__in=[request.user.pk]).order_by("name", "pk")


def last_team(request: HttpRequest) -> Team | None:
    teams = teams_of(request)
    return teams.filter(pk=request.session.get(_LAST_TEAM, 0)).first() or teams.first()


def get_team(request: HttpRequest, slug: str) -> Team:
    team = get_object_or_404(teams_of(request), slug=slug)
    _remember(request, team)
    return team


def get_server(request: HttpRequest, server_id: int) -> Server:
    servers = Server.objects.filter(team__in=teams_of(request)).select_related("team")
    server = get_object_or_404(servers, pk=server_id)
    _remember(request, server.team)
    return server


def get_check(request: HttpRequest, check_id: int) -> Check:
    checks = Check.objects.filter(server__team__in=teams_of(request))
    return get_object_or_404(checks.select_related("server__team"), pk=check_id)


def _remember(request: HttpRequest, team: Team) -> None:
    """Only `/` depends on it, so tabs on different teams never disturb each other."""
    if not is_refresh(request) and request.session.get(_LAST_TEAM) != team.pk:
        request.session[_LAST_TEAM] = team.pk
