from monitoring.lanes import MINUTELY
from portchecks.operations.models import Worker
from portchecks.operations.monitor.tracker import TaskTracker


def test_each_step_of_the_oom_counter_explains_one_kill():
    kills = [7]
    tracker = TaskTracker(MINUTELY, Worker(pid=1), lambda: kills[0])
    for pid in (2, 3):
        tracker.started(pid, 100, "probing.run_batch", f"batch_id={pid}")
    kills[0] += 1
    first, second = tracker.exited(2, 103, -9), tracker.exited(3, 104, -9)
    assert (first.cause, first.subject, first.ran_ms) == ("oom", "batch_id=2", 3000)
    assert (second.cause, second.summary) == ("signal", "SIGKILL")


def test_a_clean_stop_is_no_failure():
    tracker = TaskTracker(MINUTELY, Worker(pid=1), lambda: 0)
    tracker.started(2, 100, "probing.tick", "")
    tracker.finished(2, 101)
    assert tracker.exited(2, 102, 0) is None
    assert tracker.worker_ended(103, Worker.Ending.STOPPED) == []
