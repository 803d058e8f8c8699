"""When a delivery is tried again, and when it is given up."""

import random
from datetime import timedelta

# The longest wait after the first, second, ... failure. Beat may add a tick to each.
_FIRST_WAITS = (5, 5, 5, 10, 20)
_STEADY_WAIT = 40
_LATE_WAIT = 300

# Counted rather than timed, so that a message that sat in a stopped lane still gets them all.
# With the shortest jitter they span ten minutes.
QUICK_ATTEMPTS = 35
GIVE_UP_AFTER = timedelta(days=1)


def wait_after(attempts: int) -> timedelta:
    """How long to wait after that many failed attempts."""
    if attempts <= len(_FIRST_WAITS):
        longest = _FIRST_WAITS[attempts - 1]
    else:
        longest = _STEADY_WAIT if attempts < QUICK_ATTEMPTS else _LATE_WAIT
    return timedelta(seconds=random.uniform(longest / 2, longest))
