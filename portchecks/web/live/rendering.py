"""A page and the part of it that refreshes itself share one URL."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.cache import add_never_cache_headers


def is_refresh(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers or request.headers.get("Accept") == "text/event-stream"


def render_live(
    request: HttpRequest, page: str, fragment: str, context: dict[str, Any]
) -> HttpResponse:
    response = render(request, fragment if is_refresh(request) else page, context)
    if is_refresh(request):
        banner = {"swap": True, "team": context.get("team")}
        response.write(render_to_string("operations/_banner.html", banner, request))
    # Or the back button could show an old status, or the bare fragment.
    add_never_cache_headers(response)
    return response
