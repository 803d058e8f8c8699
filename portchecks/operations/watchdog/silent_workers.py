"""Workers that have stopped reporting. Silence alone does not tell the frozen from the dead."""

import logging
from typing import Any

from django.db import transaction

from portchecks.operations import processes
from portchecks.operations.models import Failure, RunningTask, Worker

logger = logging.getLogger(__name__)

_RECORD_AFTER_MS = 30_000


def record_silent_workers(now: int) -> None:
    for run in Worker.objects.filter(ended_ms=None):
        if run.is_alive(now):
            continue
        if _is_gone(run):
            _record_vanished(run, now)
        elif abs(now - run.seen_ms) > _RECORD_AFTER_MS and not run.ending:
            _record_silence(run, now)


def _is_gone(run: Worker) -> bool:
    if run.pid_space and run.pid_space == processes.pid_space():
        return processes.has_ended(run.pid)
    # A container that starts again gives its worker the same id.
    return Worker.objects.filter(host=run.host, pid=run.pid, started_ms__gt=run.seen_ms).exists()


@transaction.atomic
def _record_vanished(run: Worker, now: int) -> None:
    """It was killed together with its monitor, so its last report is all that is known."""
    if _update_if_still_silent(
        run, ending=Worker.Ending.VANISHED, ended_ms=run.seen_ms, running=[]
    ):
        for task in run.running or [None]:
            _record(run, task, now, cause=Failure.Cause.WORKER_LOST, summary=Failure.VANISHED)


@transaction.atomic
def _record_silence(run: Worker, now: int) -> None:
    """The worker's next report clears both marks."""
    if not run.missed_round:
        # After a step of the clock every report looks old, until the next one comes.
        _update_if_still_silent(run, missed_round=True)
    elif _update_if_still_silent(run, ending=Worker.Ending.SILENT):
        oldest = run.running[0] if run.running else None
        _record(run, oldest, now, cause=Failure.Cause.WORKER_SILENT)


def _update_if_still_silent(run: Worker, **fields: Any) -> bool:
    return bool(Worker.objects.filter(pk=run.pk, seen_ms=run.seen_ms).update(**fields))


def _record(run: Worker, task: RunningTask | None, now: int, **words: str) -> None:
    failure = Failure(
        at_ms=min(run.seen_ms, now), queue=run.queue, worker=run.name, pid=run.pid, **words
    )
    if task:
        failure.task, failure.subject, failure.pid = task["task"], task["subject"], task["pid"]
        failure.ran_ms = run.seen_ms - task["since_ms"]
    failure.save()
    logger.error("%s", failure.sentence)
