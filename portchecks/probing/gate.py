"""Probes a server now and waits, so that a pipeline can fail on a wrong port."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

from django.db import Error as DatabaseError
from django.db import close_old_connections, connection
from django.db.models import QuerySet

from monitoring.clock import now_ms
from monitoring.formatting import counted
from monitoring.verdict import Verdict
from portchecks import connections
from portchecks.inventory.models import Check, Server
from portchecks.probing.dispatch import check_now

# Waiting at once, in each web process.
MAX_GATES, MAX_GATES_PER_TEAM = 500, 100
_LOOK_SECONDS = 0.5

_waiting = Counter[int]()
_waiting_lock = threading.Lock()
# One thread, and so one database connection, looks for all of them.
_looker = ThreadPoolExecutor(1, "gates")


class TooManyGates(Exception):
    pass


class GateResult(NamedTuple):
    checks: int
    failing: list[Check]
    unprobed: list[Check]

    @property
    def ok(self) -> bool:
        """Nothing to check is not a pass."""
        return bool(self.checks) and not self.failing and not self.unprobed

    @property
    def message(self) -> str:
        if not self.checks:
            return "The server has no check that is not paused."
        wrong = [
            f"Port {check.port} must be {check.expected}, and is {check.state.observed}."
            for check in self.failing
        ]
        if self.unprobed:
            wrong.append(f"{counted(len(self.unprobed), 'port')} gave no result in time.")
        return " ".join(wrong) or f"{counted(self.checks, 'port')} as expected."


def verify(server: Server, seconds: float) -> GateResult:
    """One fresh result decides for each check. It does not wait for confirmations.

    Raises TooManyGates.
    """
    asked_ms, deadline = now_ms(), time.monotonic() + seconds
    running = server.checks.filter(paused=False)
    with _admitted(server.team_id):
        check_now(running)
        unprobed = running.exclude(state__probed_at_ms__gte=asked_ms)
        with connections.released():
            while (left := deadline - time.monotonic()) > 0:
                time.sleep(min(left, _LOOK_SECONDS))
                if not _looker.submit(_any, unprobed).result():
                    break
    checks = list(running.with_status().select_related("state").order_by("port"))
    fresh = [check for check in checks if (check.state.probed_at_ms or 0) >= asked_ms]
    failing = [check for check in fresh if check.state.latest != Verdict.OK]
    return GateResult(len(checks), failing, [check for check in checks if check not in fresh])


@contextmanager
def _admitted(team_id: int) -> Iterator[None]:
    with _waiting_lock:
        if _waiting[team_id] >= MAX_GATES_PER_TEAM:
            raise TooManyGates(
                f"A team can have {MAX_GATES_PER_TEAM} deploy gates waiting at once."
            )
        if _waiting.total() >= MAX_GATES:
            raise TooManyGates(f"{MAX_GATES} deploy gates are waiting already.")
        _waiting[team_id] += 1
    try:
        yield
    finally:
        with _waiting_lock:
            _waiting[team_id] -= 1
            if not _waiting.total():
                _looker.submit(close_old_connections)


def _any(checks: QuerySet[Check]) -> bool:
    try:
        return checks.exists()
    except DatabaseError:
        connection.close()
        raise
