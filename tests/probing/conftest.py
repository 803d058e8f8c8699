import pytest

from monitoring.lanes import PROBE_LANES
from portchecks.inventory.models import CheckState
from portchecks.probing import dispatch, running
from portchecks.probing.models import Batch


@pytest.fixture
def state():
    return lambda check: CheckState.objects.get(pk=check.pk)


@pytest.fixture
def pass_time(clock):
    """Tick every five seconds, and run each batch when its last probe is due."""

    def pass_time(seconds):
        for _ in range(seconds // 5):
            for lane in PROBE_LANES:
                dispatch.tick(lane.queue)
            clock.shift(8)
            for batch in Batch.objects.unfinished():
                running.run_batch(batch.pk, "test")
            clock.shift(-3)

    return pass_time
