"""Recent failures, grouped by cause."""

from typing import NamedTuple

from django.db.models import Max, Min, Sum

from monitoring.clock import now_ms
from portchecks.operations.models import Failure


class FailureGroup(NamedTuple):
    times: int
    first_ms: int
    latest: Failure


def recent_failures(hours: float = 1) -> list[FailureGroup]:
    """One group for each lane, cause and task. The one seen last comes first."""
    recent = Failure.objects.filter(at_ms__gte=now_ms() - hours * 3_600_000)
    groups = recent.values("queue", "cause", "task").annotate(
        times=Sum("count"), first_ms=Min("at_ms"), last_ms=Max("at_ms")
    )
    return [
        FailureGroup(
            group["times"],
            group["first_ms"],
            recent.filter(queue=group["queue"], cause=group["cause"], task=group["task"]).latest(
                "at_ms"
            ),
        )
        for group in groups.order_by("-last_ms")
    ]
