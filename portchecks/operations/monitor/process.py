"""The monitor's own process: listens to the pool, and backs up its hard time limit."""

import json
import logging
import os
import selectors
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil

from monitoring.clock import now_ms
from monitoring.lanes import Lane
from portchecks.operations import cgroup
from portchecks.operations.models import Failure, RunningTask, Worker
from portchecks.operations.monitor.freezes import Freezes
from portchecks.operations.monitor.tracker import TaskTracker, epoch_ms
from portchecks.operations.monitor.writer import DatabaseWriter

logger = logging.getLogger(__name__)

MAX_EVENT_BYTES = 160_000
_ROUND_SECONDS = 1
# Celery enforces no limit while it reconnects to the broker. This is how long it gets to.
_OVERDUE_SECONDS = 2
_EXPIRY_BURST_SECONDS = 2


class Monitor:
    def __init__(
        self, lane: Lane, row: Worker, hearing: socket.socket, last_loss: Callable[[], float]
    ) -> None:
        self._lane, self._row, self._hearing, self._last_loss = lane, row, hearing, last_loss
        self._tracker = TaskTracker(lane, row, cgroup.oom_kills)
        self._writer = DatabaseWriter(lane)
        self._stack_pipes: dict[int, int] = {}
        self._expired: dict[str, Failure] = {}
        self._last_sign_at = time.monotonic()  # When the worker was last known to live.
        self._freezes = Freezes(row.pid, self._last_sign_at)
        # A frozen parent tells of a death only when it goes on.
        self._died_at: dict[int, float] = {}
        self._ending: Worker.Ending | None = None

    def run(self) -> None:
        # A signal to the whole group is for the worker. The monitor stays to see how it ends.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
            signal.signal(number, signal.SIG_IGN)
        self._hearing.setblocking(False)
        self._report(time.monotonic())
        self._writer.start()
        round_at = 0.0
        with selectors.PollSelector() as selector:
            selector.register(self._hearing, selectors.EVENT_READ)
            while not self._ending:
                selector.select(_ROUND_SECONDS)
                now = time.monotonic()
                self._freezes.note_awake(now)
                # All of them first: after a freeze, a task may only seem to be running still.
                self._take_waiting_events()
                if now >= round_at and not self._ending:
                    self._do_round(now)
                    round_at = now + _ROUND_SECONDS
        self._tracker.forget_before(self._last_loss())
        deaths = self._tracker.worker_ended(self._last_sign_at, self._ending)
        for failure in (*self._expired.values(), *deaths):
            self._record(failure)
        self._report(self._last_sign_at)
        self._writer.finish()

    def _take_waiting_events(self) -> None:
        while True:
            try:
                event, descriptors, *_ = socket.recv_fds(self._hearing, MAX_EVENT_BYTES, 1)
            except BlockingIOError:
                return
            self._take(json.loads(event), descriptors)

    def _take(self, event: dict[str, Any], descriptors: list[int]) -> None:
        kind, pid = event.pop("kind"), event["pid"]
        self._last_sign_at = max(self._last_sign_at, event["at"])
        if kind == "exited":
            event["at"] = self._died_at.pop(pid, event["at"])
        if kind == "joined":
            os.set_blocking(descriptors[0], False)
            self._stack_pipes[pid] = descriptors[0]
        elif kind == "stopped":
            self._ending = Worker.Ending.CRASHED if event["crashed"] else Worker.Ending.STOPPED
        elif failure := getattr(self._tracker, kind)(**event):
            if kind != "expired":
                failure.detail += self._read_stacks(pid)
                self._record(failure, event["at"])
            elif (first := self._expired.setdefault(failure.task, failure)) is not failure:
                first.count += 1
        if kind == "exited":
            self._forget(pid)

    def _forget(self, pid: int) -> None:
        self._freezes.forget(pid)
        if pid in self._stack_pipes:
            os.close(self._stack_pipes.pop(pid))

    def _read_stacks(self, pid: int) -> str:
        with suppress(KeyError, BlockingIOError):
            return os.read(self._stack_pipes[pid], 65_536).decode(errors="replace")
        return ""

    def _record(self, failure: Failure, at: float | None = None) -> None:
        """Give the instant of a death, so that a freeze around it is recorded with it."""
        if at is not None and failure.cause != Failure.Cause.MEMORY_RECYCLE:
            since = at - (failure.ran_ms or 0) / 1000
            failure.frozen_ms = int(self._freezes.longest_around(failure.pid, since, at) * 1000)
        logger.error("%s", failure.sentence)
        self._writer.add(failure)

    def _do_round(self, now: float) -> None:
        if os.getppid() != self._row.pid:
            killed_for_memory = self._tracker.was_oom_kill()
            self._ending = Worker.Ending.OOM if killed_for_memory else Worker.Ending.KILLED
            return
        self._last_sign_at = now
        for task, failure in list(self._expired.items()):
            if abs(now_ms() - failure.at_ms) >= _EXPIRY_BURST_SECONDS * 1000:
                self._record(self._expired.pop(task))
        self._tracker.forget_before(self._last_loss())
        pool = self._stack_pipes.keys() | self._tracker.running.keys()
        self._look_at({self._row.pid, *pool}, now)
        self._report(now)
        # A task that was frozen with the monitor gets a moment to finish by itself.
        if not self._freezes.has_just_thawed(now):
            self._kill_overdue(pool, now)

    def _look_at(self, pids: set[int], now: float) -> None:
        stopped = set()
        for pid in pids:
            with suppress(psutil.NoSuchProcess):
                status = psutil.Process(pid).status()
                if status == psutil.STATUS_STOPPED:
                    stopped.add(pid)
                elif status == psutil.STATUS_ZOMBIE:
                    self._died_at.setdefault(pid, now)
        self._freezes.note_stopped(stopped, now)

    def _report(self, now: float) -> None:
        frozen_since = self._freezes.stopped_since(self._row.pid)
        self._row.frozen_since_ms = None if frozen_since is None else epoch_ms(frozen_since)
        self._row.seen_ms = epoch_ms(now)
        self._row.running = [
            RunningTask(
                task=task.name,
                subject=task.subject,
                pid=pid,
                since_ms=epoch_ms(task.since),
                is_frozen=self._freezes.stopped_since(pid) is not None,
            )
            for pid, task in self._tracker.running.items()
            if pid not in self._died_at
        ]
        self._writer.report(self._row)

    def _kill_overdue(self, pool: set[int], now: float) -> None:
        """A process that is frozen between tasks has no timer, yet holds a place in the pool."""
        for pid in pool:
            task = self._tracker.running.get(pid)
            since = task.since if task else self._freezes.stopped_since(pid)
            if since is not None and now - since > self._lane.hard_time_limit + _OVERDUE_SECONDS:
                with suppress(psutil.NoSuchProcess):
                    if (process := psutil.Process(pid)).ppid() == self._row.pid:
                        process.kill()
