"""Runs several parts as one: labels their output, restarts them, and stops them together.

Parts are forked, so they share the code that is already loaded. Started afresh, each would hold
some 45 MB of its own.
"""

import gc
import multiprocessing
import os
import selectors
import signal
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.process import BaseProcess

from celery import platforms
from django.db import connections

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_GRACE_SECONDS = 7
_LONGEST_PAUSE_SECONDS = 15
_STABLE_SECONDS = 30
_LABEL_WIDTH = 19


@dataclass
class _Part:
    label: str
    run: Callable[[], object]
    process: BaseProcess | None = None
    start_at: float = 0
    pause: float = 0


class Supervisor:
    def __init__(
        self, parts: Mapping[str, Callable[[], object]], write: Callable[[str], object]
    ) -> None:
        self._parts = [_Part(label, run) for label, run in parts.items()]
        self._write = write
        self._output = selectors.PollSelector()
        self._partial_lines: dict[int, bytes] = {}
        self._stopping = False

    def run(self, until_ready: Callable[[], bool]) -> None:
        """Run until a signal comes. `until_ready` is called now and then until it returns true."""
        for number in _STOP_SIGNALS:
            signal.signal(number, self._request_stop)
        gc.freeze()
        ready, ask_at = False, 0.0
        try:
            while not self._stopping:
                for part in self._parts:
                    self._keep_running(part)
                self._relay(0.25)
                if not ready and time.monotonic() >= ask_at:
                    ready, ask_at = until_ready(), time.monotonic() + 0.5
        finally:
            self._stop()

    def say(self, text: str, label: str = "up") -> None:
        # A terminal that has gone away must not keep the parts from being stopped.
        with suppress(OSError):
            for line in text.splitlines():
                self._write(f"{label:{_LABEL_WIDTH}} | {line}")

    def _request_stop(self, *_: object) -> None:
        self._stopping = True

    def _keep_running(self, part: _Part) -> None:
        now = time.monotonic()
        if part.process is None:
            if now >= part.start_at:
                self._start(part)
        elif (code := part.process.exitcode) is not None:
            part.process = None
            was_stable = now - part.start_at > _STABLE_SECONDS
            part.pause = 1 if was_stable else min(2 * part.pause or 1, _LONGEST_PAUSE_SECONDS)
            part.start_at = now + part.pause
            how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited ({code})"
            self.say(f"{part.label} {how}; restarting it in {part.pause:g} s.")

    def _start(self, part: _Part) -> None:
        connections.close_all()
        reading, writing = os.pipe()
        part.process = multiprocessing.get_context("fork").Process(
            target=_become, args=(part, writing), name=part.label
        )
        part.process.start()
        os.close(writing)
        self._output.register(reading, selectors.EVENT_READ, part.process)

    def _relay(self, wait: float) -> None:
        for key, _ in self._output.select(wait):
            chunk = os.read(key.fd, 65_536)
            text = self._partial_lines.pop(key.fd, b"") + chunk
            if chunk:
                text, _newline, self._partial_lines[key.fd] = text.rpartition(b"\n")
            else:
                self._output.unregister(key.fd)
                os.close(key.fd)
            self.say(text.decode(errors="replace"), key.data.name)

    def _stop(self) -> None:
        self.say("Stopping.")
        running = [part.process for part in self._parts if part.process]
        for process in running:
            process.terminate()
        deadline = time.monotonic() + _GRACE_SECONDS
        # A part's output ends when the last of its processes does.
        while self._output.get_map() and time.monotonic() < deadline:
            self._relay(0.1)
        # This includes a part that died earlier, if it left a process behind.
        still_writing = [key.data for key in self._output.get_map().values()]
        for process in {*running, *still_writing}:
            process.kill()
            with suppress(ProcessLookupError):
                os.killpg(process.pid or 0, signal.SIGKILL)
            process.join()
        self.say("Stopped.")


def _become(part: _Part, output: int) -> None:
    os.setsid()  # Ctrl-C reaches only the supervisor, which passes it on.
    # Nothing is left running even if the supervisor is killed outright.
    platforms.set_pdeathsig("SIGKILL")
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    for standard in (1, 2):
        os.dup2(output, standard)
    os.close(output)
    part.run()
