"""Asserts on what a real broker received. `tests.mutate_router` checks that these tests bite."""

import json

import pytest
from celery import current_app
from celery.exceptions import QueueNotFound
from django.conf import settings
from django.core.management import call_command
from redis import Redis

from config.celery import LaneCelery
from monitoring.intervals import SPELLINGS
from portchecks.inventory import writes
from portchecks.operations.runtime.beat import MAX_QUEUED_MESSAGES, SteadyScheduler
from portchecks.probing import dispatch
from portchecks.sweeps.requests import request_sweep
from tests.support.services import Redis as RedisServer

MINUTELY, HOURLY, ALERTS = "portchecks-minutely", "portchecks", "portchecks-alerts"
LANE_OF = {
    **dict.fromkeys(["10s", "30s", "1m", "5m", "10m", "15m", "30m"], MINUTELY),
    **dict.fromkeys(["1h", "3h", "6h", "12h", "1d"], HOURLY),
}
every_interval = pytest.mark.parametrize(
    ("interval", "lane"), [(seconds, LANE_OF[word]) for seconds, word in SPELLINGS.items()]
)


@pytest.fixture(scope="module")
def redis_server():
    with RedisServer() as server:
        yield server


@pytest.fixture
def received(redis_server, django_capture_on_commit_callbacks):
    """Runs an action, and returns (queue, task) for everything that it left in Redis."""
    usual = current_app._get_current_object()
    app = LaneCelery("portchecks", fixups=[])
    app.config_from_object("django.conf:settings", namespace="CELERY")
    app.conf.update(CELERY_BROKER_URL=redis_server.url, CELERY_BROKER_TRANSPORT=None)
    app.set_default()
    redis = Redis.from_url(redis_server.url)

    def received(action):
        redis.flushall()
        with django_capture_on_commit_callbacks(execute=True):
            action()
        return sorted(
            (key.decode(), json.loads(message)["headers"]["task"])
            for key in redis.scan_iter(_type="list")
            for message in redis.lrange(key, 0, -1)
        )

    yield received
    redis.close()
    app.close()
    usual.set_current()
    usual.set_default()


@pytest.fixture
def beat(db, monkeypatch):
    monkeypatch.setattr("portchecks.operations.watchdog.start", lambda **_: None)
    monkeypatch.setattr("portchecks.operations.runtime.beat.keep_connections", lambda: None)
    monkeypatch.setattr("django_celery_beat.schedulers.close_old_connections", lambda: None)
    scheduler = SteadyScheduler(app=current_app._get_current_object())
    yield scheduler
    scheduler._finalize.cancel()


def tick_both():
    dispatch.tick(MINUTELY)
    dispatch.tick(HOURLY)


def run_until_idle(beat):
    while not beat.tick():
        pass


@every_interval
def test_dispatch_for(received, add_check, interval, lane):
    check = add_check(1, interval=interval)
    assert received(lambda: dispatch.dispatch_for(check)) == [(lane, "probing.run_batch")]


@every_interval
def test_a_due_slot(received, add_check, clock, interval, lane):
    add_check(1, interval=interval)
    clock.shift(interval)
    assert received(tick_both) == [(lane, "probing.run_batch")]


@every_interval
def test_probe_now(received, add_check, interval, lane):
    add_check(1, interval=interval)
    call_command("probe_now", "--team", "acme")
    assert received(tick_both) == [(lane, "probing.run_batch")]


@pytest.mark.parametrize(("before", "after", "lane"), [(1800, 3600, HOURLY), (3600, 60, MINUTELY)])
def test_a_new_interval_moves_the_check(received, add_check, clock, before, after, lane):
    writes.update_check(add_check(1, interval=before), interval=after)
    clock.shift(3600)
    assert received(tick_both) == [(lane, "probing.run_batch")]


def test_a_sweep_has_its_own_lane(received, add_check):
    server = add_check(1).server
    assert received(lambda: request_sweep(server, "1")) == [("portchecks-sweeps", "sweeps.advance")]


def test_what_beat_sends(received, beat):
    assert received(lambda: run_until_idle(beat)) == [
        (HOURLY, "probing.keep_history"),
        (HOURLY, "probing.tick"),
        (ALERTS, "alerts.deliver"),
        (MINUTELY, "probing.tick"),
        ("portchecks-sweeps", "sweeps.tick"),
    ]


def test_beat_stops_filling_a_queue_that_nobody_reads(received, clock, beat):
    def ten_minutes():
        for _ in range(120):
            run_until_idle(beat)
            clock.shift(5)

    assert received(ten_minutes).count((MINUTELY, "probing.tick")) == MAX_QUEUED_MESSAGES


def test_beat_goes_on_after_the_clock_steps_back(received, clock, beat):
    run_until_idle(beat)
    clock.shift(-3600)
    assert (MINUTELY, "probing.tick") in received(lambda: run_until_idle(beat))


def test_every_task_is_covered_here():
    current_app.loader.import_default_modules()
    scheduled = {entry["task"] for entry in settings.CELERY_BEAT_SCHEDULE.values()}
    ours = {name for name in current_app.tasks if not name.startswith("celery.")}
    assert ours == scheduled | {"probing.run_batch", "sweeps.advance"}


def test_a_task_without_a_lane_is_an_error(received):
    with pytest.raises(QueueNotFound):
        received(lambda: current_app.send_task("probing.run_batch", [1]))
