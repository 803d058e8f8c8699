"""Runs the supervisor on the toy parts that the command line names."""

import multiprocessing
import os
import signal
import sys
import time
from functools import partial
from types import SimpleNamespace

from django.conf import settings

from portchecks.operations.runtime import supervisor

fake_now = multiprocessing.Value("d", 0, lock=False)


def say(text):
    os.write(1, f"{text}\n".encode())


def wait_for_ever():
    time.sleep(3600)


def talker():
    """Its second line comes in two pieces, cut inside a letter, and its last has no end."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    os.write(1, f"pid {os.getpid()}\ncaf".encode() + b"\xc3")
    signal.sigwait([signal.SIGUSR1])
    os.write(1, b"\xa9\n")
    os.write(2, b"complaint \xff\nunfinished")
    wait_for_ever()


def polite():
    def leave(number, _):
        say(f"leaving on {signal.Signals(number).name}")
        sys.exit()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, leave)
    say(f"pid {os.getpid()}")
    wait_for_ever()


def plain():
    say(f"pid {os.getpid()}")
    wait_for_ever()


def stubborn():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    plain()


def parent():
    """It leaves a stubborn child behind."""
    if os.fork() == 0:
        stubborn()
    wait_for_ever()


def crasher():
    say(f"started at {fake_now.value:g}")
    if fake_now.value == 45:
        fake_now.value += 31  # This once, it runs for long enough to count as stable.
    sys.exit(3)


class OnFakeTime(supervisor.Supervisor):
    """Time passes only while every part waits for its restart."""

    def _relay(self, wait):
        super()._relay(0.01)
        if not any(part.process for part in self._parts):
            fake_now.value += 0.5


def main(grace, *names):
    settings.configure()
    supervisor._GRACE_SECONDS = float(grace)
    kind = supervisor.Supervisor
    if "crasher" in names:
        kind, supervisor.time = OnFakeTime, SimpleNamespace(monotonic=lambda: fake_now.value)
    parts = {part.__name__: part for part in (talker, polite, plain, stubborn, parent, crasher)}
    running = kind({name: parts[name] for name in names}, partial(print, flush=True))
    answers = iter([False, True])

    def is_ready():
        answer = next(answers)
        running.say(f"Ready: {answer}")
        return answer

    running.run(is_ready)


if __name__ == "__main__":
    main(*sys.argv[1:])
