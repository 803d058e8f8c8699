"""The monitor's own process: listens to the pool, and backs up its hard time limit."""

import json
import logging
import os
import signal
import socket
import time
from contextlib import suppress
from typing import Any

import psutil

from monitoring.clock import now_ms
from monitoring.lanes import Lane
from portchecks.operations import cgroup
from portchecks.operations.models import Failure, RunningTask, Worker
from portchecks.operations.monitor.tracker import TaskTracker
from portchecks.operations.monitor.writer import DatabaseWriter

logger = logging.getLogger(__name__)

MAX_EVENT_BYTES = 160_000
_ROUND_SECONDS = 1
# Celery enforces no limit while it reconnects to the broker. This is how long it gets to.
_OVERDUE_SECONDS = 2
_EXPIRY_BURST_SECONDS = 2


class Monitor:
    def __init__(self, lane: Lane, row: Worker, hearing: socket.socket) -> None:
        self._lane, self._row, self._hearing = lane, row, hearing
        self._tracker = TaskTracker(lane, row, cgroup.oom_kills)
        self._writer = DatabaseWriter(row)
        self._stack_pipes: dict[int, int] = {}
        self._expired: dict[str, Failure] = {}
        self._stopped_since: dict[int, float] = {}
        self._ending: Worker.Ending | None = None

    def run(self) -> None:
        # A signal to the whole group is for the worker. The monitor stays to see how it ends.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
            signal.signal(number, signal.SIG_IGN)
        self._hearing.settimeout(_ROUND_SECONDS)
        self._writer.start()
        round_at = 0.0
        while not self._ending:
            with suppress(TimeoutError):
                event, descriptors, *_ = socket.recv_fds(self._hearing, MAX_EVENT_BYTES, 1)
                self._take(json.loads(event), descriptors)
            if (now := time.monotonic()) >= round_at:
                self._do_round(now)
                round_at = now + _ROUND_SECONDS
        self._row.running = []
        deaths = self._tracker.worker_ended(time.monotonic(), self._ending)
        for failure in (*self._expired.values(), *deaths):
            self._record(failure)
        self._writer.finish()

    def _take(self, event: dict[str, Any], descriptors: list[int]) -> None:
        kind, pid = event.pop("kind"), event["pid"]
        if kind == "joined":
            os.set_blocking(descriptors[0], False)
            self._stack_pipes[pid] = descriptors[0]
        elif kind == "stopped":
            self._ending = Worker.Ending.CRASHED if event["crashed"] else Worker.Ending.STOPPED
        elif failure := getattr(self._tracker, kind)(**event):
            if kind != "expired":
                failure.detail += self._read_stacks(pid)
                self._record(failure)
            elif (first := self._expired.setdefault(failure.task, failure)) is not failure:
                first.count += 1
        if kind == "exited" and pid in self._stack_pipes:
            os.close(self._stack_pipes.pop(pid))

    def _read_stacks(self, pid: int) -> str:
        with suppress(KeyError, BlockingIOError):
            return os.read(self._stack_pipes[pid], 65_536).decode(errors="replace")
        return ""

    def _record(self, failure: Failure) -> None:
        logger.error("%s", failure.sentence)
        self._writer.add(failure)

    def _do_round(self, now: float) -> None:
        if os.getppid() != self._row.pid:
            killed_for_memory = self._tracker.was_oom_kill()
            self._ending = Worker.Ending.OOM if killed_for_memory else Worker.Ending.KILLED
            return
        for task, failure in list(self._expired.items()):
            if abs(now_ms() - failure.at_ms) >= _EXPIRY_BURST_SECONDS * 1000:
                self._record(self._expired.pop(task))
        self._row.running = [
            RunningTask(
                task=task.name,
                subject=task.subject,
                pid=pid,
                since_ms=now_ms() - int((now - task.since) * 1000),
            )
            for pid, task in self._tracker.running.items()
        ]
        self._kill_overdue(now)

    def _kill_overdue(self, now: float) -> None:
        """A process that is frozen between tasks has no timer, yet holds a place in the pool."""
        before, self._stopped_since = self._stopped_since, {}
        for pid in self._stack_pipes.keys() | self._tracker.running.keys():
            with suppress(psutil.NoSuchProcess):
                process = psutil.Process(pid)
                if process.status() == psutil.STATUS_STOPPED:
                    self._stopped_since[pid] = before.get(pid, now)
                task = self._tracker.running.get(pid)
                since = task.since if task else self._stopped_since.get(pid, now)
                overdue = now - since > self._lane.hard_time_limit + _OVERDUE_SECONDS
                if overdue and process.ppid() == self._row.pid:
                    process.kill()
