"""What is said of a worker that stands still, and of one that is gone."""

import json
import os
import socket
import subprocess
import sys
import time

import pytest

from monitoring.clock import now_ms
from monitoring.lanes import MINUTELY
from portchecks.operations.health import lane_health
from portchecks.operations.models import Failure, Worker
from portchecks.operations.monitor.process import Monitor
from portchecks.operations.monitor.writer import DatabaseWriter
from portchecks.operations.processes import pid_space
from portchecks.operations.watchdog.rounds import take_turn

LANE = MINUTELY.queue
TASK = {"task": "probing.run_batch", "subject": "batch_id=7", "pid": 9}


def problems():
    return " ".join(lane_health()[0].problems)


def worker(**fields):
    Worker.objects.filter(queue=LANE).update(**fields)
    return Worker.objects.get(queue=LANE)


@pytest.fixture
def silence(report):
    def silence(seconds):
        for _ in range(seconds // 10):
            report(10, dead=[LANE])
            take_turn([])

    return silence


@pytest.mark.parametrize("space", [pid_space(), "another host's"], ids=["here", "elsewhere"])
def test_a_silent_worker_is_not_called_dead(silence, space):
    row = worker(pid=os.getpid(), pid_space=space, running=[TASK | {"since_ms": now_ms() - 2000}])
    silence(120)
    assert problems().startswith(f"Silent worker: {LANE}@test has not reported for 2 min.")

    writer, row.seen_ms = DatabaseWriter(MINUTELY), now_ms()
    writer.report(row)
    writer._write()
    assert Failure.objects.get().sentence == (
        f"{LANE}: the worker {LANE}@test stopped reporting. At its last report, "
        "probing.run_batch(batch_id=7) had run for 2.0 s. It reported again after 2 min."
    )
    assert Worker.objects.get(queue=LANE).ending == ""


def test_a_worker_whose_process_is_gone_has_vanished(silence):
    with subprocess.Popen(["true"]) as process:
        worker(pid=process.pid, pid_space=pid_space())
    silence(30)
    assert "No consumer" in problems()
    assert Failure.objects.get().sentence == f"{LANE}: the worker {LANE}@test vanished."


@pytest.mark.parametrize("replaced", [True, False])
def test_silent_workers_are_a_crash_loop_only_if_each_was_replaced(report, replaced):
    for number, ago in enumerate((25_000, 50_000, 75_000)):
        seen = now_ms() - ago
        started = seen - (5000 if replaced else 3_600_000)
        Worker.objects.create(queue=LANE, pid=number, started_ms=started, seen_ms=seen)
    if replaced:
        Worker.objects.filter(name=f"{LANE}@test").update(started_ms=now_ms())
    assert ("Crash loop: 3 workers died or went silent" in problems()) == replaced


def test_what_one_freeze_ended_is_no_crash_loop(report):
    for _ in range(4):
        Failure.objects.create(at_ms=now_ms(), queue=LANE, cause="hard_limit", frozen_ms=70_000)
    assert problems() == ""
    assert "had been frozen for 70 s" in Failure.objects.first().sentence


@pytest.mark.parametrize(("is_frozen", "word"), [(True, "Frozen: "), (False, "Overdue: ")])
def test_only_a_stopped_task_is_called_frozen(report, is_frozen, word):
    worker(running=[TASK | {"since_ms": now_ms() - 33_000, "is_frozen": is_frozen}])
    assert problems().startswith(word)


class Bench:
    """A monitor in this process, a child as its pool, and events from some time ago."""

    def __init__(self, child, monkeypatch):
        self.child, self.last_loss = child, 0
        self.telling, hearing = socket.socketpair(type=socket.SOCK_DGRAM)
        hearing.setblocking(False)
        self.row = Worker(queue=LANE, pid=os.getpid())
        self.monitor = Monitor(MINUTELY, self.row, hearing, lambda: self.last_loss)
        monkeypatch.setattr(os, "getppid", os.getpid)

    def tell(self, kind, ago, **facts):
        event = {"kind": kind, "pid": self.child.pid, "at": time.monotonic() - ago, **facts}
        self.telling.send(json.dumps(event).encode())

    def start_task(self, ago):
        self.tell("started", ago, task="probing.tick", subject="")

    def do_round(self, ago=0):
        self.monitor._take_waiting_events()
        self.monitor._do_round(time.monotonic() - ago)


@pytest.fixture
def bench(monkeypatch):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as child:
        yield Bench(child, monkeypatch)
        child.kill()


def test_a_task_whose_end_was_lost_is_forgotten(bench):
    bench.start_task(ago=100)
    bench.last_loss = time.monotonic() - 99
    bench.do_round()
    assert bench.row.running == []


def test_a_death_that_a_frozen_parent_tells_late_keeps_its_time(bench):
    bench.start_task(ago=100)
    bench.child.kill()
    os.waitid(os.P_PID, bench.child.pid, os.WEXITED | os.WNOWAIT)
    bench.do_round(ago=97)
    assert bench.row.running == []
    bench.tell("exited", ago=0, code=-9)
    bench.do_round()
    [failure] = bench.monitor._writer._unwritten
    assert (failure.cause, failure.ran_ms < 40_000) == ("signal", True)
