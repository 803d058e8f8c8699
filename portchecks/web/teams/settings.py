from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from portchecks.web.access import get_team


def team_settings(request: HttpRequest, slug: str) -> HttpResponse:
    return render(request, "teams/settings.html", {"team": get_team(request, slug)})
