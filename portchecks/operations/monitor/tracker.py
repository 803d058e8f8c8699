"""From a worker's events to the deaths among them. Instants are on the monotonic clock."""

import signal
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from billiard.pool import EX_RECYCLE

from monitoring.clock import now_ms
from monitoring.lanes import Lane
from portchecks.operations.models import Failure, Worker

Cause = Failure.Cause
# The parent's timer starts a moment before the task does.
_LIMIT_TOLERANCE_SECONDS = 1


class Task(NamedTuple):
    name: str
    subject: str
    since: float


class TaskTracker:
    """Keeps the counts in `row`, and returns a `Failure` for each event that is a death."""

    def __init__(self, lane: Lane, row: Worker, oom_kills: Callable[[], int]) -> None:
        self.running: dict[int, Task] = {}
        self._lane, self._row = lane, row
        self._last_finished: dict[int, tuple[Task, float]] = {}
        self._oom_kills = oom_kills
        self._explained_oom_kills = oom_kills()

    def started(self, pid: int, at: float, task: str, subject: str) -> None:
        self.running[pid] = Task(task, subject, at)

    def finished(self, pid: int, at: float) -> None:
        if task := self.running.pop(pid, None):
            self._last_finished[pid] = task, at
        self._row.tasks_finished += 1
        self._row.last_finished_ms = epoch_ms(at)

    def failed(self, pid: int, at: float, cause: str, summary: str, detail: str) -> Failure:
        return self._death(pid, at, cause, summary=" ".join(summary.split()), detail=detail)

    def expired(self, pid: int, at: float, task: str, subject: str) -> Failure:
        return self._failure(at, cause=Cause.EXPIRED, task=task, subject=subject)

    def exited(self, pid: int, at: float, code: int) -> Failure | None:
        task, last = self.running.get(pid), self._last_finished.pop(pid, None)
        if not code and not task:
            return None
        self._row.child_restarts += 1
        if code == EX_RECYCLE:
            summary = f"its process passed {self._lane.memory_limit_mb} MB and was replaced"
            return self._failure(
                at,
                cause=Cause.MEMORY_RECYCLE,
                pid=pid,
                summary=summary,
                **_about(*last or (None, at)),
            )
        if task and at - task.since >= self._lane.hard_time_limit - _LIMIT_TOLERANCE_SECONDS:
            return self._death(pid, at, Cause.HARD_LIMIT)
        if code == -signal.SIGKILL and self.was_oom_kill():
            return self._death(pid, at, Cause.OOM)
        if code < 0:
            return self._death(pid, at, Cause.SIGNAL, summary=signal.Signals(-code).name)
        return self._death(pid, at, Cause.EXIT, summary=f"status {code}")

    def worker_ended(self, at: float, ending: Worker.Ending) -> list[Failure]:
        self._row.ending, self._row.ended_ms = ending, epoch_ms(at)
        cause = Cause.OOM if ending == Worker.Ending.OOM else Cause.WORKER_LOST
        summary = f"the worker {ending.label}"
        pids = list(self.running)
        if not pids and ending != Worker.Ending.STOPPED:
            pids = [self._row.pid]
        return [self._death(pid, at, cause, summary=summary) for pid in pids]

    def forget_before(self, at: float) -> None:
        """Events were lost then, perhaps those that told of these tasks' end."""
        self.running = {pid: task for pid, task in self.running.items() if task.since > at}

    def was_oom_kill(self) -> bool:
        """Each step of the cgroup's counter explains one SIGKILL."""
        unexplained = self._oom_kills() > self._explained_oom_kills
        if unexplained:
            self._explained_oom_kills += 1
        return unexplained

    def _death(self, pid: int, at: float, cause: str, **words: str) -> Failure:
        if task := self.running.pop(pid, None):
            self._row.tasks_failed += 1
        return self._failure(at, cause=cause, pid=pid, **_about(task, at), **words)

    def _failure(self, at: float, **fields: Any) -> Failure:
        return Failure(at_ms=epoch_ms(at), queue=self._lane.queue, worker=self._row.name, **fields)


def epoch_ms(at: float) -> int:
    """An event is read late when the monitor was frozen, and still has its own time."""
    return now_ms() - int((time.monotonic() - at) * 1000)


def _about(task: Task | None, until: float) -> dict[str, Any]:
    if not task:
        return {}
    return {"task": task.name, "subject": task.subject, "ran_ms": int((until - task.since) * 1000)}
