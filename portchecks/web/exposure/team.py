from collections import Counter

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from portchecks.inventory.spreadsheets import csv_download
from portchecks.sweeps.exposure import COLUMNS, as_rows, exposure_of
from portchecks.web.access import get_team
from portchecks.web.live import render_live

PAGE_SIZE = 50


def exposure_page(request: HttpRequest, slug: str) -> HttpResponse:
    team = get_team(request, slug)
    exposures = exposure_of(team.servers.all())
    results = Counter(each.result for each in exposures)
    context = {
        "team": team,
        "page": Paginator(exposures, PAGE_SIZE).get_page(request.GET.get("page")),
        "results": results.items(),
        "problems": results["unexpected ports"] + results["accepts every port"],
    }
    return render_live(request, "exposure/team.html", "exposure/_team.html", context)


def report(request: HttpRequest, slug: str) -> HttpResponse:
    team = get_team(request, slug)
    exposures = exposure_of(team.servers.all())
    results = Counter(each.result for each in exposures).items()
    return render(
        request, "exposure/report.html", {"team": team, "page": exposures, "results": results}
    )


def as_csv(request: HttpRequest, slug: str) -> HttpResponse:
    team = get_team(request, slug)
    return csv_download(f"{slug}-exposure.csv", COLUMNS, as_rows(exposure_of(team.servers.all())))
