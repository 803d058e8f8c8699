"""When a delivery is tried again, and when it is given up."""

import random
from datetime import timedelta

# The longest wait after the first, second, ... failure.
_FIRST_WAITS = (5, 5, 5, 10, 20)
_STEADY_WAIT = 40
_LATE_WAIT = 300
_LONGEST_ASKED = 3600

# Counted rather than timed, so that a message that sat in a stopped lane still gets them all.
# With the shortest jitter they span ten minutes.
QUICK_ATTEMPTS = 35
GIVE_UP_AFTER = timedelta(days=1)


def wait_after(attempts: int, asked_seconds: float = 0) -> timedelta:
    """How long to wait after that many failed attempts, and at least what the service asked."""
    if attempts <= len(_FIRST_WAITS):
        longest = _FIRST_WAITS[attempts - 1]
    else:
        longest = _STEADY_WAIT if attempts < QUICK_ATTEMPTS else _LATE_WAIT
    asked = min(asked_seconds, _LONGEST_ASKED) if asked_seconds > 0 else 0
    return timedelta(seconds=max(asked, random.uniform(longest / 2, longest)))
