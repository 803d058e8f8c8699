from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from portchecks.inventory.models import Check, Status
from portchecks.inventory.statuses import having_status
from portchecks.probing.punctuality import team_punctuality
from portchecks.web.access import get_team


def punctuality_page(request: HttpRequest, slug: str) -> HttpResponse:
    team = get_team(request, slug)
    context = {
        "team": team,
        "periods": {
            "Last 24 hours": team_punctuality(team, hours=24),
            "Last 30 days": team_punctuality(team, hours=30 * 24),
        },
        # A missed slot is counted by the probe that follows it, so these are not in the figures.
        "stale": having_status(Check.objects.of(team), Status.STALE).count(),
    }
    return render(request, "operations/punctuality.html", context)
