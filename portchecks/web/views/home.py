from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from portchecks.web.access import last_team


def home(request: HttpRequest) -> HttpResponse:
    if team := last_team(request):
        return redirect("servers", team.slug)
    return render(request, "teams/none.html")
