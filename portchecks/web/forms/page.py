"""The page around a form, for every form that needs nothing special."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from portchecks.accounts.models import Team


def form_page(
    request: HttpRequest, team: Team | None, title: str, back: str, **context: Any
) -> HttpResponse:
    """`context` may hold `form`, `explanation`, `submit`, `destroys`, `delete_url` and `server`."""
    template = context.pop("template", "form_page.html")
    return render(request, template, {"team": team, "title": title, "back": back, **context})
