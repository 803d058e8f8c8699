from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse

from portchecks.web import overview
from portchecks.web.access import get_team
from portchecks.web.live import render_live

PAGE_SIZE = 50


def server_list(request: HttpRequest, slug: str) -> HttpResponse:
    team = get_team(request, slug)
    server_ids, totals = overview.survey(team)
    page = Paginator(server_ids, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "team": team,
        "totals": totals,
        "page": page,
        "rows": overview.rows(team, list(page)),
    }
    return render_live(request, "servers/list.html", "servers/_list.html", context)
