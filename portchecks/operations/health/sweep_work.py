"""The sweep lane's work."""

from datetime import timedelta

from monitoring.clock import to_datetime
from portchecks.operations.health.facts import RATE_SECONDS, Work
from portchecks.sweeps.models import Routine, Sweep


def read_sweep_work(now_ms: int) -> Work:
    now, unfinished = to_datetime(now_ms), Sweep.objects.unfinished()
    lately = now - timedelta(seconds=RATE_SECONDS)
    overdue = Routine.objects.filter(next_at__lte=now).count()
    waiting = unfinished.filter(held_address=None)
    # Sweeps take turns, so one waits only while the whole lane stands still.
    turns = unfinished.values_list("turn_ms", flat=True)
    first = waiting.order_by("created_at").values_list("created_at", flat=True).first()
    stood_ms = now_ms - max([first.timestamp() * 1000, *turns]) if first else 0
    return Work(
        unit="sweeps",
        waiting=waiting.count() + overdue,
        scheduled=Routine.objects.count() - overdue,
        running=unfinished.exclude(held_address=None).count(),
        oldest_wait_seconds=round(max(0, stood_ms) / 1000, 1),
        arrivals_per_second=round(
            (unfinished | Sweep.objects.filter(finished_at__gte=lately))
            .filter(created_at__gte=lately)
            .count()
            / RATE_SECONDS,
            2,
        ),
        completions_per_second=round(
            Sweep.objects.filter(finished_at__gte=lately).count() / RATE_SECONDS, 2
        ),
    )
