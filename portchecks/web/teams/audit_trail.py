from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from portchecks.web.access import get_team

PAGE_SIZE = 50


def audit_trail(request: HttpRequest, slug: str) -> HttpResponse:
    team = get_team(request, slug)
    page = Paginator(team.audit_entries.order_by("-pk"), PAGE_SIZE).get_page(
        request.GET.get("page")
    )
    return render(request, "settings/audit.html", {"team": team, "page": page})
