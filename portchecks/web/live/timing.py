"""When a page must refresh although nothing was written."""

from datetime import datetime

from django.utils import timezone

_MARGIN_MS = 200  # So that the moment has surely passed.


def ms_until(moment: datetime | None) -> int | None:
    if moment is None:
        return None
    return max(int((moment - timezone.now()).total_seconds() * 1000), 0) + _MARGIN_MS


def soonest(*waits_ms: int | None) -> int | None:
    return min((wait for wait in waits_ms if wait is not None), default=None)
