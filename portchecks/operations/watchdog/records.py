"""The watchdog's bookkeeping: samples for the charts, workers that vanished, and pruning."""

import logging
from collections.abc import Sequence

from django.db import transaction

from portchecks.operations.health import LaneHealth
from portchecks.operations.models import Failure, LaneSample, Worker

logger = logging.getLogger(__name__)

KEEP_FAILURES_DAYS = 14
KEEP_SAMPLES_MINUTES = 25 * 60
_VANISHED_AFTER_MS = 30_000
_ROWS_PER_CHUNK = 1000


def keep(lanes: Sequence[LaneHealth], now: int) -> None:
    minute = now // 60_000
    _end_vanished_workers(now)
    if LaneSample.objects.filter(minute=minute).exists():
        unhealthy = [lane.queue for lane in lanes if not lane.healthy]
        LaneSample.objects.filter(minute=minute, queue__in=unhealthy).update(healthy=False)
        return
    LaneSample.objects.bulk_create(_sample(lane, minute) for lane in lanes)
    LaneSample.objects.filter(minute__lt=minute - KEEP_SAMPLES_MINUTES).delete()
    oldest_ms = now - KEEP_FAILURES_DAYS * 86_400_000
    Worker.objects.filter(seen_ms__lt=oldest_ms).delete()
    chunk = Failure.objects.filter(at_ms__lt=oldest_ms).values("pk")[:_ROWS_PER_CHUNK]
    Failure.objects.filter(pk__in=chunk).delete()


def _sample(lane: LaneHealth, minute: int) -> LaneSample:
    work = lane.facts.work
    return LaneSample(
        minute=minute,
        queue=lane.queue,
        healthy=lane.healthy,
        waiting=work.waiting,
        arrivals_per_second=work.arrivals_per_second,
        completions_per_second=work.completions_per_second,
        lateness_p99_ms=work.lateness_p99_ms,
        memory_mb=lane.facts.memory_mb,
    )


def _end_vanished_workers(now: int) -> None:
    """When a worker is killed together with its monitor, its last report is all that is known."""
    silent = Worker.objects.filter(ended_ms=None)
    for run in silent.exclude(seen_ms__range=(now - _VANISHED_AFTER_MS, now + _VANISHED_AFTER_MS)):
        # After a step of the clock every report looks old, until the next one comes.
        if not _was_silent_last_round(run):
            continue
        about = [
            {
                "task": task["task"],
                "subject": task["subject"],
                "pid": task["pid"],
                "ran_ms": run.seen_ms - task["since_ms"],
            }
            for task in run.running
        ]
        with transaction.atomic():
            run.ending, run.ended_ms, run.running = Worker.Ending.VANISHED, run.seen_ms, []
            run.save()
            for fields in about or [{"pid": run.pid}]:
                failure = Failure.objects.create(
                    at_ms=min(run.seen_ms, now),
                    queue=run.queue,
                    worker=run.name,
                    cause=Failure.Cause.WORKER_LOST,
                    summary="the worker vanished; this was its last report",
                    **fields,
                )
                logger.error("%s", failure.sentence)


def _was_silent_last_round(run: Worker) -> bool:
    """The worker's next report clears the mark."""
    Worker.objects.filter(pk=run.pk).update(missed_round=True)
    return run.missed_round
