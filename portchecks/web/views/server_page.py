from collections.abc import Sequence

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from monitoring.clock import now_ms
from portchecks.inventory.maintenance import quiet_until
from portchecks.inventory.models import Check
from portchecks.probing.timeline import PERIODS
from portchecks.web.access import get_check, get_server
from portchecks.web.history import history_of
from portchecks.web.live import render_live
from portchecks.web.overview import PROBLEMS, URGENCY, condition_of
from portchecks.web.views.incidents import open_first

INCIDENTS_SHOWN = 10
_RESULT_TAKES_MS = 1500


def server_page(request: HttpRequest, server_id: int) -> HttpResponse:
    server = get_server(request, server_id)
    # By port, not by status: a row must not move while someone reaches for its buttons.
    checks = list(server.checks.with_status().select_related("state").order_by("port"))
    conditions = [condition_of(check.status, check.expected) for check in checks]
    context = {
        "team": server.team,
        "server": server,
        "checks": checks,
        "condition": min(conditions, key=URGENCY.__getitem__, default=None),
        "problems": sum(condition in PROBLEMS for condition in conditions),
        "quiet_until": quiet_until(server.team_id, [server.pk], timezone.now()).get(server.pk),
        "any_paused": any(check.paused for check in checks),
        "any_running": not all(check.paused for check in checks),
        "incidents": open_first(server.incidents.all())[:INCIDENTS_SHOWN],
        "refresh_in_ms": _until_next_result(checks),
    }
    return render_live(request, "servers/page.html", "servers/_page.html", context)


def check_page(request: HttpRequest, check_id: int) -> HttpResponse:
    server = get_check(request, check_id).server
    check = server.checks.with_status().select_related("state").get(pk=check_id)
    period = request.GET.get("period", "")
    period = period if period in PERIODS else "day"
    context = {
        "team": server.team,
        "server": server,
        "check": check,
        "problems": int(condition_of(check.status, check.expected) in PROBLEMS),
        "periods": PERIODS,
        "period": period,
        **history_of(check, PERIODS[period]),
        "incidents": open_first(check.incidents.all())[:INCIDENTS_SHOWN],
        "refresh_in_ms": _until_next_result([check]),
    }
    return render_live(request, "checks/page.html", "checks/_page.html", context)


def _until_next_result(checks: Sequence[Check]) -> int | None:
    """A result that changes no state is not announced, so the page asks when one is due."""
    waits = (check.state.next_probe_ms - now_ms() for check in checks if not check.paused)
    silent_port_ms = max((int(check.timeout * 1000) for check in checks), default=0)
    soonest = min((max(wait, 0) for wait in waits if wait > -silent_port_ms), default=None)
    return None if soonest is None else max(soonest + _RESULT_TAKES_MS, 3000)
