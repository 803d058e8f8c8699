from dataclasses import replace

import pytest
from django.core.management import call_command

from monitoring.lanes import LANES, MINUTELY
from portchecks.operations import cgroup
from portchecks.operations.checks import check_lanes, contradictions
from portchecks.operations.memory_plan import plan_for_worker
from portchecks.operations.runtime.admission import Refusal, admit

ONE = {"queues": [MINUTELY.queue]}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "names no lane"),
        ({"queues": ["portchecks", MINUTELY.queue]}, "more than one lane"),
        ({"queues": ["celery"]}, "no lane named 'celery'"),
        (ONE | {"pool": "threads"}, "prefork"),
        (ONE | {"autoscale": (9, 1)}, "fixed number"),
        (ONE | {"beat": True}, "celery -A config beat"),
        (ONE | {"time_limit": 300}, r"lease \(45 s\) must be longer than the hard time limit"),
        (ONE | {"max_memory_per_child": 20_000}, "memory limit"),
        (ONE | {"concurrency": 100_000}, "does not fit"),
    ],
)
def test_a_worker_is_refused(options, cause):
    with pytest.raises(Refusal, match=cause):
        admit(options)


def test_the_table_sizes_a_worker_unless_told_otherwise(settings):
    assert [admit({"queues": [queue]}) for queue in LANES] == list(LANES.values())
    settings.PORTCHECKS_CONCURRENCY = settings.PORTCHECKS_CONCURRENCY | {MINUTELY.queue: 8}
    assert admit(ONE).concurrency == 8
    assert admit(ONE | {"concurrency": 3}).concurrency == 3


def test_the_system_check_finds_contradictions(settings):
    assert check_lanes() == []
    assert "longest batch" in next(contradictions(replace(MINUTELY, deadline=10)))
    settings.CELERY_BROKER_TRANSPORT_OPTIONS = {"visibility_timeout": 30}
    assert "redelivery time (30 s)" in check_lanes()[0].msg


def test_a_plan_fits_is_tight_or_does_not_fit(settings):
    plan = plan_for_worker(MINUTELY)
    for limit, words in (
        (plan.ceiling_mb, "fits"),
        (plan.needed_mb, "is tight"),
        (plan.needed_mb - 1, "does not fit"),
    ):
        settings.PORTCHECKS_MEMORY_LIMIT_MB = limit
        assert str(plan_for_worker(MINUTELY)).startswith(f"The memory plan {words}")


def test_the_plan_can_be_printed_with_no_database(settings, capsys):
    settings.PORTCHECKS_MEMORY_LIMIT_MB = 100
    with pytest.raises(SystemExit, match="1"):
        call_command("lanes", "--plan")
    assert "PORTCHECKS_CONCURRENCY=portchecks-minutely=5" in capsys.readouterr().out


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/system.slice/a.service",
            "sys/fs/cgroup/system.slice/memory.max": "1000",
            "sys/fs/cgroup/system.slice/a.service/memory.max": "max",
            "sys/fs/cgroup/system.slice/a.service/memory.events": "oom 5\noom_kill 2",
        },
        {
            "proc/self/cgroup": "5:cpu,cpuacct:/\n4:memory:/docker/abc\n0::/",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000",
            "sys/fs/cgroup/memory/memory.oom_control": "oom_kill_disable 0\noom_kill 2",
        },
    ],
    ids=["version 2 under systemd", "version 1 in a container"],
)
def test_the_cgroup_is_read(tmp_path, files):
    assert (cgroup.memory_limit_bytes(tmp_path), cgroup.oom_kills(tmp_path)) == (None, 0)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert (cgroup.memory_limit_bytes(tmp_path), cgroup.oom_kills(tmp_path)) == (1000, 2)
