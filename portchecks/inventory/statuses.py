"""Selects checks by status.

Filtering on `with_status` would join every check to its state. Most checks are fine, so these start
from the few states that are not.
"""

from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from monitoring.clock import now_ms
from monitoring.observations import Observed
from monitoring.verdict import Verdict
from portchecks.inventory.models import CheckState, Status
from portchecks.inventory.models.check import CheckQuerySet


def troubled(checks: CheckQuerySet) -> QuerySet[Any]:
    """Those that are neither paused nor fine, with their `status`."""
    return checks.filter(_not_fine("state__"), paused=False).with_status()


def having_status(checks: CheckQuerySet, status: str) -> QuerySet[Any]:
    if status == Status.PAUSED:
        return checks.filter(paused=True)
    if status == Status.OK:
        not_fine = CheckState.objects.filter(_not_fine(), port_check=OuterRef("pk"))
        return checks.filter(~Exists(not_fine), paused=False)
    return troubled(checks).filter(status=status)


def _not_fine(path: str = "") -> Q:
    return (
        Q((f"{path}fresh_until_ms__lt", now_ms()))
        | Q((f"{path}observed", Observed.UNKNOWN))
        | Q((f"{path}confirmed__in", [each for each in Verdict if each != Verdict.OK]))
    )
