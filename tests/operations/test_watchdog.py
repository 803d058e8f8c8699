import pytest

from monitoring.clock import now_ms
from portchecks.operations.models import Failure, LaneSample, Worker
from portchecks.operations.processes import pid_space
from portchecks.operations.watchdog.rounds import take_turn
from tests.support.http import HttpServer

ALERTS = "portchecks-alerts"


@pytest.fixture
def watch(report, smtp):
    """Two watchdogs look every ten seconds. Returns the subjects of all mail so far."""

    def watch(seconds, **trouble):
        for _ in range(seconds // 10):
            report(10, **trouble)
            take_turn(["operator@acme.test"])
            take_turn(["operator@acme.test"])
        return [message["Subject"].removeprefix("[Portchecks] ") for message in smtp.messages]

    return watch


def test_one_mail_and_one_all_clear_without_the_alerts_lane(watch, smtp):
    assert watch(300, dead=[ALERTS]) == [f"Lanes unhealthy: {ALERTS}"]
    assert "Silent worker" in smtp.messages[0].get_content()
    assert watch(300)[1:] == [f"Lanes healthy again: {ALERTS}"]


def test_one_cause_on_every_lane_is_one_mail(watch):
    assert len(watch(300, beat=False)) == 1


def test_a_restart_passes_without_mail(watch):
    watch(30, dead=[ALERTS])
    assert watch(100) == []


def test_the_mail_waits_for_the_mail_server(watch, smtp):
    smtp.stop()
    watch(100, dead=[ALERTS])
    smtp.start()
    assert len(watch(100, dead=[ALERTS])) == 1


def test_the_heartbeat_stops_while_a_lane_is_unhealthy(watch, settings):
    with HttpServer(lambda _: (204, "")) as server:
        settings.PORTCHECKS_HEARTBEAT_URL = f"{server.url}/ping"
        watch(90)
        watch(300, dead=[ALERTS])
    assert [request.path for request in server.requests] == ["/ping"] * 2


def test_a_worker_that_vanished_leaves_one_record_for_its_task(watch, monkeypatch):
    task = {"task": "alerts.deliver", "subject": "", "pid": 9, "since_ms": now_ms() - 2000}
    Worker.objects.filter(queue=ALERTS).update(running=[task], pid_space=pid_space())
    monkeypatch.setattr("psutil.pid_exists", lambda pid: False)
    watch(120, dead=[ALERTS])
    assert Failure.objects.values_list("cause", "task", "ran_ms").get() == (
        "worker_lost",
        "alerts.deliver",
        2000,
    )


def test_records_are_pruned(watch, clock):
    Failure.objects.create(at_ms=now_ms(), queue=ALERTS, cause="signal")
    watch(10)
    clock.shift(15 * 86_400)
    watch(10)
    assert (Failure.objects.count(), LaneSample.objects.count()) == (0, 4)
