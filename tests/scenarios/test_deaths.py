"""Each death of a task leaves one record and one log line, while the other lanes go on."""

import sys

import psutil
import pytest

from tests.support.waiting import wait_for

LANE = "portchecks-alerts"
CAUSES = {
    "late": "expired",
    "soft": "soft_limit",
    "hard": "hard_limit",
    "frozen": "hard_limit",
    "memory": "memory_recycle",
    "signal": "signal",
    "exception": "exception",
}


def start_faulty(stack, *deaths):
    worker = stack.start_worker(LANE, app="tests.support.faulty")
    stack.wait_for_log(LANE, " ready")
    stack.start("send", [sys.executable, "-m", "tests.support.faulty", *deaths]).wait()
    return worker


def records(stack):
    return stack.query(
        "SELECT subject, cause, detail FROM operations_failure WHERE task = 'die' ORDER BY subject"
    )


def missed_slots(stack):
    return stack.query("SELECT missed FROM inventory_checkstate WHERE probed_at_ms IS NOT NULL")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["embedded", "services"])
def test_every_kind_of_death(install, listener, kind):
    stack = install(kind)
    stack.migrate()
    stack.add_checks(f"shop,127.0.0.1,{listener.port},open,10s")
    stack.start_plain(lanes=["portchecks-minutely"])
    missed_while_starting = wait_for(lambda: missed_slots(stack), "the first result")
    start_faulty(stack, *CAUSES)
    wait_for(lambda: len(records(stack)) >= len(CAUSES), "every record", 120)
    probes = len(listener.accepted)
    wait_for(lambda: len(listener.accepted) > probes + 1, "the other lane to go on probing")

    found = records(stack)
    assert [row[:2] for row in found] == sorted((f"how={k}", v) for k, v in CAUSES.items())
    stacks = {subject: detail for subject, _, detail in found}
    assert "sleep_for_ever" in stacks["how=soft"]
    assert "ignore_the_soft_limit" in stacks["how=hard"]
    assert "KeyError" in stacks["how=exception"]
    said = [line for line in stack.log(LANE).splitlines() if "die" in line or "exited" in line]
    assert len(said) == len(CAUSES)
    assert missed_slots(stack) == missed_while_starting
    lanes = stack.lanes()
    assert "Crash loop" in " ".join(lanes[LANE]["problems"])
    assert lanes["portchecks-minutely"]["healthy"]


def test_a_killed_worker_is_recorded_by_its_monitor(install):
    stack = install()
    stack.migrate()
    worker = start_faulty(stack, "frozen")
    children = psutil.Process(worker.pid).children()
    wait_for(lambda: any(c.status() == psutil.STATUS_STOPPED for c in children), "the task")
    worker.kill()
    assert [row[:2] for row in wait_for(lambda: records(stack), "the record")] == [
        ("how=frozen", "worker_lost")
    ]
    wait_for(lambda: not stack.lanes()[LANE]["workers"], "the worker to be missed")
