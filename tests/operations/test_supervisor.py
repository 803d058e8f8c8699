import signal
import sys

import psutil
import pytest

from tests.support.services import running
from tests.support.stack import Stack
from tests.support.waiting import wait_for


class Supervised:
    """A supervisor in a process of its own, with parts from `tests.support.supervised`."""

    def __init__(self, stack):
        self._stack = stack
        self.seen = []

    def start(self, *parts, grace=600):
        command = [sys.executable, "-m", "tests.support.supervised", str(grace), *parts]
        self.process = self._stack.start("supervisor", command)

    def wait_for(self, text, count=1):
        self._stack.wait_for_log("supervisor", text, count)

    def said(self, label):
        lines = (line.partition(" | ") for line in self._stack.log("supervisor").splitlines())
        return [text for whose, _, text in lines if whose.strip() == label]

    def process_of(self, label, number=0):
        """The process that was the first, second, ... to give its id under that label."""

        def ids():
            return [int(line.split()[1]) for line in self.said(label) if line.startswith("pid ")]

        self.seen.append(psutil.Process(wait_for(lambda: ids()[number:], f"{label}'s id")[0]))
        return self.seen[-1]

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(60)


@pytest.fixture
def supervised():
    with Stack() as stack:
        yield (supervised := Supervised(stack))
        for process in running(supervised.seen):
            process.kill()


def has_ended(*processes):
    return wait_for(lambda: not running(processes), "the processes to end")


def test_each_line_is_whole_and_has_its_parts_label(supervised):
    supervised.start("talker", "plain")
    talker, plain = supervised.process_of("talker"), supervised.process_of("plain")
    talker.send_signal(signal.SIGUSR1)
    supervised.wait_for("complaint")
    supervised.stop()
    assert supervised.said("talker") == [f"pid {talker.pid}", "café", "complaint �", "unfinished"]
    assert supervised.said("plain") == [f"pid {plain.pid}"]


def test_it_asks_whether_all_is_ready_until_it_is(supervised):
    supervised.start("plain")
    supervised.wait_for("Ready: True")
    supervised.process_of("plain").kill()
    supervised.process_of("plain", 1)
    assert supervised.stop() == 0
    assert [line for line in supervised.said("up") if "Ready" in line] == [
        "Ready: False",
        "Ready: True",
    ]


def test_only_the_part_that_died_is_restarted(supervised):
    supervised.start("plain", "polite")
    polite = supervised.process_of("polite")
    supervised.process_of("plain").kill()
    replacement = supervised.process_of("plain", 1)
    assert "plain was killed by SIGKILL; restarting it in 1 s." in supervised.said("up")
    assert running([polite, replacement]) == [polite, replacement]


def test_the_pause_doubles_up_to_a_limit_and_a_stable_run_resets_it(supervised):
    supervised.start("crasher")
    supervised.wait_for("started at", count=9)
    starts = [0, 1, 3, 7, 15, 30, 45, 77, 79]
    assert supervised.said("crasher")[:9] == [f"started at {second}" for second in starts]
    assert [line for line in supervised.said("up") if "crasher" in line][:7] == [
        f"crasher exited (3); restarting it in {pause} s." for pause in (1, 2, 4, 8, 15, 15, 1)
    ]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_stop_signal_lets_each_part_finish(supervised, stop):
    supervised.start("polite", "plain")
    parts = supervised.process_of("polite"), supervised.process_of("plain")
    assert supervised.stop(stop) == 0
    assert supervised.said("polite")[1:] == ["leaving on SIGTERM"]
    assert supervised.said("up")[-2:] == ["Stopping.", "Stopped."]
    assert running(parts) == []


def test_a_part_that_ignores_sigterm_is_killed(supervised):
    supervised.start("stubborn", grace=0.2)
    stubborn = supervised.process_of("stubborn")
    assert supervised.stop() == 0
    assert running([stubborn]) == []


def test_a_parts_children_end_with_it(supervised):
    supervised.start("parent", grace=0.2)
    grandchild = supervised.process_of("parent")
    assert supervised.stop() == 0
    assert has_ended(grandchild)


def test_the_parts_end_when_the_supervisor_is_killed(supervised):
    supervised.start("stubborn", "polite")
    parts = supervised.process_of("stubborn"), supervised.process_of("polite")
    assert supervised.stop(signal.SIGKILL) == -signal.SIGKILL
    assert has_ended(*parts)


def test_what_a_dead_part_left_behind_ends_at_the_stop(supervised):
    supervised.start("parent", grace=0.2)
    orphan = supervised.process_of("parent")
    orphan.parent().kill()
    successor = supervised.process_of("parent", 1)
    assert running([orphan]) == [orphan]  # A worker's monitor stays to record its death.
    assert supervised.stop() == 0
    assert has_ended(orphan, successor)
