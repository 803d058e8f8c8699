import pytest

from monitoring.clock import now_ms
from monitoring.lanes import LANES
from portchecks.operations.models import BeatHeartbeat, Worker
from portchecks.probing.models import LaneTick


@pytest.fixture
def report(db, clock):
    """Let time pass, and leave the traces of beat and of each lane's worker."""
    started_ms = now_ms() - 3_600_000

    def report(seconds=0, *, dead=(), stalled=(), beat=True):
        clock.shift(seconds)
        now = now_ms()
        for queue in LANES:
            if beat:
                BeatHeartbeat.objects.update_or_create(queue=queue, defaults={"at_ms": now})
            if queue not in dead:
                traces = {"started_ms": started_ms, "seen_ms": now, "pid": 1, "ended_ms": None}
                if beat and queue not in stalled:
                    LaneTick.objects.update_or_create(queue=queue, defaults={"at_ms": now})
                    traces["last_finished_ms"] = now
                Worker.objects.update_or_create(queue=queue, name=f"{queue}@test", defaults=traces)

    report()
    return report
