"""Probes a server now and waits, so that a pipeline can fail on a wrong port."""

import time
from typing import NamedTuple

from monitoring.clock import now_ms
from monitoring.formatting import counted
from monitoring.verdict import Verdict
from portchecks.inventory.models import Check, Server
from portchecks.probing.dispatch import check_now

_LOOK_SECONDS = 0.25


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
    """One fresh result decides for each check. It does not wait for confirmations."""
    asked_ms, deadline = now_ms(), time.monotonic() + seconds
    running = server.checks.filter(paused=False)
    check_now(running)
    while True:
        checks = list(running.with_status().select_related("state").order_by("port"))
        fresh = [check for check in checks if (check.state.probed_at_ms or 0) >= asked_ms]
        if len(fresh) == len(checks) or time.monotonic() >= deadline:
            failing = [check for check in fresh if check.state.latest != Verdict.OK]
            return GateResult(
                len(checks), failing, [check for check in checks if check not in fresh]
            )
        time.sleep(_LOOK_SECONDS)
