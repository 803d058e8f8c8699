"""The worker's side: starts the monitor, and tells it what happens without ever waiting."""

import faulthandler
import json
import logging
import mmap
import os
import signal
import socket
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import psutil
from billiard.exceptions import TimeLimitExceeded, WorkerLostError
from celery import signals
from celery.exceptions import SoftTimeLimitExceeded

from monitoring.clock import now_ms
from monitoring.lanes import Lane
from portchecks import internals
from portchecks.operations import processes
from portchecks.operations.models import Failure, Worker
from portchecks.operations.monitor.process import MAX_EVENT_BYTES, Monitor

logger = logging.getLogger(__name__)


class _Link:
    def __init__(self, lane: Lane, name: str) -> None:
        self.telling, self._hearing = socket.socketpair(type=socket.SOCK_DGRAM)
        self.telling.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 20)
        self.telling.setblocking(False)
        # When an event last found the socket full. Every process of the worker shares it.
        self.lost_at = memoryview(mmap.mmap(-1, 8)).cast("d")
        self._lane = lane
        self._row = Worker(
            queue=lane.queue,
            name=name,
            host=socket.gethostname(),
            pid=os.getpid(),
            pid_space=processes.pid_space(),
            started_ms=now_ms(),
            concurrency=lane.concurrency,
        )
        self._start()

    def keep_alive(self) -> None:
        if os.waitpid(self._pid, os.WNOHANG)[0]:
            logger.error("%s: the monitor of this worker died; starting another.", self._lane.queue)
            self._start()

    def finish(self, crashed: bool) -> None:
        _tell("stopped", crashed=crashed)
        with suppress(psutil.Error):
            psutil.Process(self._pid).wait(5)

    def _start(self) -> None:
        self._pid = os.fork()
        if not self._pid:
            try:
                Monitor(self._lane, self._row, self._hearing, lambda: self.lost_at[0]).run()
            except BaseException:
                logger.exception("The monitor failed.")
            finally:
                os._exit(0)


_link: _Link


def install(lane: Lane, name: str) -> Callable[[bool], None]:
    """Call in a worker's parent before the pool forks. Tell the result whether it crashed."""
    global _link  # noqa: PLW0603 (Celery's signals and the pool's class are global too.)
    _link = _Link(lane, name)
    signals.task_prerun.connect(_on_start)
    signals.task_success.connect(_on_success)
    signals.task_failure.connect(_on_failure)
    signals.task_revoked.connect(_on_revoked)
    for source in internals.DEATH_LOG_MESSAGES:
        logging.getLogger(source).addFilter(_is_not_about_a_death)
    return _link.finish


def processes_ended(exit_codes: Mapping[int, int | None]) -> None:
    _link.keep_alive()
    for pid, code in exit_codes.items():
        _tell("exited", pid=pid, code=code or 0)


def _is_not_about_a_death(record: logging.LogRecord) -> bool:
    """The monitor's one line says it."""
    return not str(record.msg).startswith(internals.DEATH_LOG_MESSAGES[record.name])


def _tell(kind: str, descriptors: Sequence[int] = (), **facts: object) -> None:
    event = json.dumps({"kind": kind, "pid": os.getpid(), "at": time.monotonic(), **facts})
    try:
        socket.send_fds(_link.telling, [event.encode()], descriptors)
    except OSError:  # A monitor that has stopped listening must not stop the work.
        _link.lost_at[0] = time.monotonic()


@cache
def _offer_stacks() -> None:
    """Have the soft limit's signal write every thread's stack, even from inside a C call."""
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    faulthandler.register(signal.SIGUSR1, writing, chain=True)
    _tell("joined", [reading])
    os.close(reading)


def _on_start(task: Any, args: Sequence[object], **_: Any) -> None:
    _offer_stacks()
    _tell("started", task=task.name, subject=_subject(task, args))


def _on_success(**_: Any) -> None:
    _tell("finished")


def _on_failure(exception: BaseException, **_: Any) -> None:
    if isinstance(exception, TimeLimitExceeded | WorkerLostError):
        return  # Raised in the parent. The process's exit tells more.
    hung = isinstance(exception, SoftTimeLimitExceeded)
    _tell(
        "failed",
        cause=Failure.Cause.SOFT_LIMIT if hung else Failure.Cause.EXCEPTION,
        summary=_hung_at(exception) if hung else f"{type(exception).__name__}: {exception}"[:300],
        # JSON may spend twelve bytes on a character.
        detail="".join(traceback.format_exception(exception))[-MAX_EVENT_BYTES // 16 :],
    )


def _on_revoked(sender: Any, request: Any, expired: bool, **_: Any) -> None:
    if expired:
        _tell("expired", task=sender.name, subject=_subject(sender, request.args))


def _subject(task: Any, args: Sequence[object]) -> str:
    code = task.run.__code__
    names = code.co_varnames[: code.co_argcount][-len(args) :]
    return " ".join(f"{name}={value}" for name, value in zip(names, args, strict=False))[:200]


def _hung_at(exception: BaseException) -> str:
    # The last frame is the signal's handler.
    frame = traceback.extract_tb(exception.__traceback__)[-2]
    return f"interrupted in {frame.name} ({frame.filename}:{frame.lineno})"[:300]
