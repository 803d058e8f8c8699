import signal

import psutil
import pytest

from tests.support.services import running
from tests.support.waiting import wait_for


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_up_restarts_a_part_and_leaves_nothing_behind(install, stop):
    stack = install()
    up = psutil.Process(stack.up().pid)
    stack.wait_for_log("up", " ready", count=len(up.children()) - 1)
    everyone = up.children(recursive=True)
    [beat] = [child for child in up.children() if "beat" in " ".join(child.cmdline())]
    beat.kill()
    stack.wait_for_log("up", "Beat is ready", count=2)
    assert "| beat was killed by SIGKILL; restarting it" in stack.log("up")
    assert (stack.data_dir / "secret_key").stat().st_mode & 0o777 == 0o600
    assert "already running" in stack.manage("up", "--bind", "127.0.0.2:1024", check=False).stderr

    everyone += up.children(recursive=True)
    up.send_signal(stop)
    assert stack.processes["up"].wait(60) == (-stop if stop == signal.SIGKILL else 0)
    wait_for(lambda: not running(everyone), "every process to end")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"PORTCHECKS_MEMORY_LIMIT_MB": 200}, "memory plan does not fit"),
        ({"PORTCHECKS_MEMORY_LIMIT_MB": "2G"}, "PORTCHECKS_MEMORY_LIMIT_MB: '2G'"),
        ({"PORTCHECKS_ALLOWED_NETWORKS": "loopbak"}, "PORTCHECKS_ALLOWED_NETWORKS: 'loopbak'"),
        ({"DATABASE_URL": "mysql://127.0.0.1/x"}, "DATABASE_URL: write it as"),
        ({"REDIS_URL": "127.0.0.1"}, "REDIS_URL: write it as"),
    ],
)
def test_refusals_name_their_cause(install, settings, words):
    stack = install(**settings)
    for refused in (
        stack.manage("up", check=False),
        stack.celery("worker", "-Q", "portchecks-minutely", check=False),
    ):
        assert refused.returncode == 1
        assert words in refused.stderr
        assert "Traceback" not in refused.stderr


def test_a_taken_port_is_refused(install, listener):
    refused = install().manage("up", "--bind", f"127.0.0.1:{listener.port}", check=False)
    assert (refused.returncode, "Choose another with --bind" in refused.stderr) == (1, True)


@pytest.mark.parametrize("queues", [[], ["-Q", "portchecks,portchecks-minutely"]])
def test_a_worker_says_what_to_type(install, queues):
    refused = install().celery("worker", *queues, check=False)
    assert refused.returncode == 1
    assert "celery -A config worker -Q portchecks-minutely" in refused.stderr
