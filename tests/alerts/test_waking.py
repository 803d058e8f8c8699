import json
import socket
import threading

import pytest
import redis
from celery import Celery
from django.conf import settings

from portchecks.alerts import waking
from portchecks.alerts.models import Delivery
from portchecks.inventory.writes import create_checks
from tests.support.waiting import wait_for


def publishers():
    return [thread for thread in threading.enumerate() if thread.name == "wake-alerts"]


@pytest.fixture(autouse=True)
def _no_publisher_outlives_its_test():
    wait_for(lambda: not publishers(), "earlier wake-ups")
    yield
    wait_for(lambda: not publishers(), "the wake-up to end")


def use_broker(monkeypatch, url):
    app = Celery(broker=url, set_as_current=False, task_routes=settings.CELERY_TASK_ROUTES)
    monkeypatch.setattr(waking, "current_app", app)


def test_one_wake_up_for_each_window_and_only_on_commit(
    recorder, server, clock, wake_ups, django_capture_on_commit_callbacks
):
    first, second, third = create_checks(server, [1, 2, 3])
    with django_capture_on_commit_callbacks(execute=True):
        recorder.deviate(first)
        recorder.deviate(second)
        clock.shift(waking.WINDOW_SECONDS)
        recorder.deviate(third)
        assert not wake_ups
    assert len(wake_ups) == 2


def test_the_broker_gets_an_expiring_task_on_the_alerts_lane(monkeypatch, redis_url):
    use_broker(monkeypatch, redis_url)
    waking.wake()
    with redis.Redis.from_url(redis_url) as broker:
        message = wait_for(lambda: broker.lpop("portchecks-alerts"), "the wake-up")
    headers = json.loads(message)["headers"]
    assert headers["task"] == "alerts.deliver"
    assert headers["expires"]


def test_a_hanging_broker_does_not_hold_up_recording(
    monkeypatch, recorder, check, caplog, django_capture_on_commit_callbacks
):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        mute.settimeout(30)
        use_broker(monkeypatch, f"redis://127.0.0.1:{mute.getsockname()[1]}")
        waking.current_app.conf.broker_transport_options = {"max_retries": 0}
        with django_capture_on_commit_callbacks(execute=True):
            recorder.deviate(check)
        with mute.accept()[0]:
            waking.wake()
            assert len(publishers()) == 1
            assert Delivery.objects.count() == 1
    wait_for(lambda: "Could not wake the alerts lane" in caplog.text, "the warning")
