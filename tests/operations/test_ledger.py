from monitoring.lanes import MINUTELY
from portchecks.operations.models import Worker
from portchecks.operations.witness.ledger import Ledger


def test_each_step_of_the_oom_counter_explains_one_kill():
    kills = [7]
    ledger = Ledger(MINUTELY, Worker(pid=1), lambda: kills[0])
    for pid in (2, 3):
        ledger.started(pid, 100, "probing.run_batch", f"batch_id={pid}")
    kills[0] += 1
    first, second = ledger.exited(2, 103, -9), ledger.exited(3, 104, -9)
    assert (first.cause, first.subject, first.ran_ms) == ("oom", "batch_id=2", 3000)
    assert (second.cause, second.summary) == ("signal", "SIGKILL")


def test_a_clean_stop_is_no_failure():
    ledger = Ledger(MINUTELY, Worker(pid=1), lambda: 0)
    ledger.started(2, 100, "probing.tick", "")
    ledger.finished(2, 101)
    assert ledger.exited(2, 102, 0) is None
    assert ledger.worker_ended(103, Worker.Ending.STOPPED) == []
