"""What outside watchdogs and Prometheus read."""

import logging
import time
from functools import lru_cache

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import Error
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from prometheus_client import CONTENT_TYPE_LATEST

from portchecks.accounts.models import Team
from portchecks.operations.health import lane_health
from portchecks.operations.health.metrics import exposition

logger = logging.getLogger(__name__)


@login_not_required
@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    try:
        Team.objects.exists()
    except Error as error:
        return _no_database(error)
    return HttpResponse("ok\n", content_type="text/plain")


@login_not_required
@never_cache
def healthz_lanes(request: HttpRequest) -> HttpResponse:
    """Anyone may ask, so it names the lanes and not their problems."""
    try:
        states = lane_states(int(time.monotonic()))
    except Error as error:
        return _no_database(error)
    lines = [f"{queue} {'ok' if healthy else 'unhealthy'}\n" for queue, healthy in states.items()]
    status = 200 if all(states.values()) else 503
    return HttpResponse(lines, content_type="text/plain", status=status)


@lru_cache(maxsize=1)
def lane_states(second: int) -> dict[str, bool]:
    """However often strangers ask, the lanes are read once a second."""
    return {lane.queue: lane.healthy for lane in lane_health()}


@login_not_required
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    expected = f"Bearer {settings.PORTCHECKS_METRICS_TOKEN}"
    if not constant_time_compare(request.headers.get("Authorization", ""), expected):
        return HttpResponse(
            "Send PORTCHECKS_METRICS_TOKEN as a bearer token.\n",
            content_type="text/plain",
            status=401,
            headers={"WWW-Authenticate": "Bearer"},
        )
    try:
        return HttpResponse(exposition(), content_type=CONTENT_TYPE_LATEST)
    except Error as error:
        return _no_database(error)


def _no_database(error: Error) -> HttpResponse:
    logger.error("The database cannot be reached: %s", error)
    return HttpResponse("no database\n", content_type="text/plain", status=503)
