"""The short form of `make chaos`. How soon probing resumes is measured there."""

import random

import pytest

from tests.chaos.faults import FAULTS
from tests.chaos.rig import Rig

GROUPS = [FAULTS[first : first + 4] for first in range(0, len(FAULTS), 4)]


@pytest.mark.slow
@pytest.mark.parametrize("faults", GROUPS, ids=lambda group: "-".join(f.__name__ for f in group))
def test_probing_resumes_and_no_alert_is_lost_or_false(faults):
    chance = random.Random(1)
    with Rig() as rig:
        for fault in faults:
            rig.play(fault, chance)
        mail = rig.count_mail()
    assert (mail["due"], mail["lost"], mail["false"]) == (len(faults), 0, 0)
    assert not rig.stops["silent"]
