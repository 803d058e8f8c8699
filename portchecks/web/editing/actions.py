"""The buttons that pause, resume and check now, for one check or for all of a server's."""

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from monitoring.services import PROBE_WARNINGS
from portchecks.inventory.models import Check
from portchecks.probing import dispatch
from portchecks.probing.actions import Action
from portchecks.web.access import get_check, get_server
from portchecks.web.live import is_refresh


def probe_and_warn(request: HttpRequest, checks: QuerySet[Check]) -> None:
    """After checks were added or edited."""
    dispatch.check_now(checks)
    touchy = checks.filter(expected="open", port__in=PROBE_WARNINGS)
    for port in sorted(set(touchy.values_list("port", flat=True))):
        messages.warning(request, f"Port {port}: {PROBE_WARNINGS[port]}")


@require_POST
def on_server(request: HttpRequest, server_id: int, action: Action) -> HttpResponse:
    server = get_server(request, server_id)
    return _tell(request, action(server.checks.all()), server.pk)


@require_POST
def on_check(request: HttpRequest, check_id: int, action: Action) -> HttpResponse:
    check = get_check(request, check_id)
    return _tell(request, action(check.server.checks.filter(pk=check.pk)), check.server_id)


def _tell(request: HttpRequest, sentence: str, server_id: int) -> HttpResponse:
    if is_refresh(request):  # The page stays, and shows the outcome in place.
        return HttpResponse(sentence, content_type="text/plain")
    messages.info(request, sentence)
    return redirect("server", server_id)
