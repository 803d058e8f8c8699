"""Pause, resume and check now, for one check or for all of a server's."""

from collections.abc import Callable

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from portchecks.inventory import writes
from portchecks.inventory.models import Check
from portchecks.probing import dispatch
from portchecks.web.access import get_check, get_server
from portchecks.web.wording import ports

# An action returns the sentence that says what it did.
Action = Callable[[QuerySet[Check]], str]


def pause(checks: QuerySet[Check]) -> str:
    return f"Paused {ports(writes.set_paused(checks, True))}."


def resume(checks: QuerySet[Check]) -> str:
    resumed = writes.set_paused(checks, False)
    dispatch.check_now(checks)
    return f"Resumed {ports(resumed)}."


def check_now(checks: QuerySet[Check]) -> str:
    count = dispatch.check_now(checks)
    return f"Checking {ports(count)} now." if count else "Nothing to check: resume a port first."


@require_POST
def on_server(request: HttpRequest, server_id: int, action: Action) -> HttpResponse:
    server = get_server(request, server_id)
    messages.info(request, action(server.checks.all()))
    return redirect("server", server.pk)


@require_POST
def on_check(request: HttpRequest, check_id: int, action: Action) -> HttpResponse:
    check = get_check(request, check_id)
    messages.info(request, action(check.server.checks.filter(pk=check.pk)))
    return redirect("server", check.server_id)
