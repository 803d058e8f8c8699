from django.http import HttpRequest, HttpResponse

from portchecks.web.access import get_server
from portchecks.web.live import render_live
from portchecks.web.overview import URGENCY


def server_page(request: HttpRequest, server_id: int) -> HttpResponse:
    server = get_server(request, server_id)
    # By port, not by status: a row must not move while someone reaches for its buttons.
    checks = list(server.checks.with_status().select_related("state").order_by("port"))
    context = {
        "team": server.team,
        "server": server,
        "checks": checks,
        "status": min((check.status for check in checks), key=URGENCY.__getitem__, default=None),
        "any_paused": any(check.paused for check in checks),
        "any_running": not all(check.paused for check in checks),
    }
    return render_live(request, "servers/page.html", "servers/_page.html", context)
