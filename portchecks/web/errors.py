"""The pages for exceptions. They need no database."""

import sys
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.template.loader import render_to_string
from django.views import defaults

from portchecks.request_errors import answer_to


class ErrorPageMiddleware:
    """Answers for a view, so that Django does not report the exception as a bug."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self._get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        return self._get_response(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return page_for(error)


def server_error(request: HttpRequest) -> HttpResponse:
    """Django calls this while it handles the exception, also one from a middleware."""
    return page_for(sys.exception()) or defaults.server_error(request)


def page_for(error: BaseException | None) -> HttpResponse | None:
    if not (answer := answer_to(error)):
        return None
    page = render_to_string("explained_error.html", {"answer": answer})
    return HttpResponse(page, status=answer.status, headers=answer.headers)
