import json
import subprocess

import pytest
from django.core.management import call_command
from django.utils import timezone

from monitoring.clock import now_ms
from portchecks.alerts.delivery import outbox
from portchecks.alerts.delivery.recipients import Recipient
from portchecks.alerts.models import Channel, Delivery, Incident
from portchecks.inventory import writes
from portchecks.operations.health import lane_health
from portchecks.operations.health.failures import recent_failures
from portchecks.operations.health.metrics import exposition
from portchecks.operations.models import BeatHeartbeat, Failure, Worker
from portchecks.probing.models import Batch
from tests.support.services import find_program

MINUTELY, ALERTS = "portchecks-minutely", "portchecks-alerts"


def problems():
    return {lane.queue: " ".join(lane.problems) for lane in lane_health() if not lane.healthy}


def fail(ago=0, cause="hard_limit", **fields):
    at_ms = now_ms() - ago * 1000
    Failure.objects.create(at_ms=at_ms, queue=MINUTELY, task="probing.tick", cause=cause, **fields)


def add_batch(ago=1, **fields):
    at_ms = now_ms() - ago * 1000
    usual = {"state": "done", "finished_ms": at_ms, "size": 10, "probes": 10}
    Batch.objects.create(queue=MINUTELY, created_ms=at_ms, sent_ms=at_ms, **usual | fields)


def test_an_idle_lane_with_a_live_worker_is_healthy(report):
    assert problems() == {}


def test_a_dead_lane_shows_within_45_seconds(report):
    report(25, dead=[MINUTELY])
    assert problems().keys() == {MINUTELY}
    assert "has not reported for 25 s" in problems()[MINUTELY]
    Worker.objects.filter(queue=MINUTELY).update(ended_ms=now_ms(), ending="killed")
    assert "No consumer" in problems()[MINUTELY]


def test_a_worker_that_is_present_but_does_no_work_is_stalled(report):
    report(35, stalled=[MINUTELY])
    assert "no work done for 35 s" in problems()[MINUTELY]


def test_a_silent_beat_is_not_blamed_on_the_workers(report):
    report(40, beat=False)
    assert set(problems().values()) == {"Beat is silent: its last tick was 40 s ago."}


def test_a_lost_broker(report):
    BeatHeartbeat.objects.update(error="Connection refused")
    assert problems()[MINUTELY] == "Beat cannot reach the broker: Connection refused"


def test_waiting_scheduled_and_running_are_apart(report, team):
    server = writes.create_server(team, host="127.0.0.1")
    writes.create_checks(server, range(1, 121))
    report(30)
    add_batch(state="running", finished_ms=None, size=7)
    work = lane_health()[0].facts.work
    assert (work.waiting + work.scheduled, work.running, work.arrivals_per_second) == (120, 7, 2)
    assert 55 < work.waiting < 65
    assert "Backlog growing by 2.0 probes a second" in problems()[MINUTELY]
    add_batch(probes=300, lateness={"2": 300})
    assert "Backlog draining by 3.0 probes a second" in problems()[MINUTELY]


def test_a_death_every_80_seconds_is_a_crash_loop_until_it_stops(report):
    fail(160)
    fail(80)
    assert problems() == {}
    fail(0, ran_ms=40_000)
    assert "Crash loop: 3 tasks were killed" in problems()[MINUTELY]
    assert "after 40.0 s. Cause: hard time limit" in problems()[MINUTELY]
    report(125)
    assert problems() == {}


@pytest.mark.parametrize(("ending", "is_loop"), [("oom", True), ("stopped", False)])
def test_workers_that_keep_dying(report, ending, is_loop):
    for ago in (5000, 20_000, 40_000):
        at = now_ms() - ago
        Worker.objects.create(
            queue=MINUTELY, pid=2, started_ms=at, seen_ms=at, ended_ms=at, ending=ending
        )
    assert ("3 workers died" in problems().get(MINUTELY, "")) == is_loop


def test_a_frozen_task(report):
    task = {"task": "probing.run_batch", "subject": "batch_id=7", "since_ms": now_ms() - 33_000}
    Worker.objects.filter(queue=MINUTELY).update(running=[task])
    assert "probing.run_batch(batch_id=7) has run for 33 s" in problems()[MINUTELY]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"state": "given_up", "attempts": 3}, "Gave up on batch"),
        ({"faults": {"no_sockets": 1}}, "Out of sockets"),
        ({"faults": {"no_route": 10}}, "No network"),
        ({"lateness": {"5000": 10}, "missed": 2}, "Running late"),
        ({"faults": {"no_route": 1}}, None),
        ({"lookups": 9, "failed_lookups": 1}, "name servers are failing"),
        ({"lookups": 9, "faults": {"resolver_failed": 1}}, None),
    ],
)
def test_what_batches_tell(report, fields, words):
    for _ in range(3):
        add_batch(**fields)
    assert words in problems()[MINUTELY] if words else problems() == {}


@pytest.mark.parametrize("service_down", [True, False])
def test_a_dead_mail_server_is_a_problem_and_a_full_mailbox_is_not(report, team, service_down):
    now = timezone.now()
    incident = Incident.objects.create(team=team, port=1, first_seen_at=now, opened_at=now)
    Delivery.objects.create(
        team=team, incident=incident, attempts=3, error="no", service_down=service_down
    )
    assert ("portchecks-alerts" in problems()) == service_down


@pytest.fixture
def mail_under_way(report, team):
    now = timezone.now()
    incident = Incident.objects.create(team=team, port=1, first_seen_at=now, opened_at=now)
    channel = Channel.objects.create(team=team, kind="members", name="Members")
    row = Delivery.objects.create(team=team, incident=incident, channel=channel)
    return outbox.lease(Recipient.named(channel, ""), [outbox.Part(None, [], [row])])


def keep_sending(outgoing, report, seconds):
    for _ in range(seconds // 10):
        report(10)
        outbox.renew(outgoing)


def test_mail_that_does_not_finish_is_a_problem_until_it_does(mail_under_way, report):
    keep_sending(mail_under_way, report, 60)
    assert problems() == {}
    keep_sending(mail_under_way, report, 10)
    assert problems().keys() == {ALERTS}
    assert "Mail does not finish: the first attempt at one began 1 min ago" in problems()[ALERTS]
    outbox.mark_sent(mail_under_way, is_heard=False)
    assert problems() == {}


def test_a_slow_webhook_is_not_slow_mail(mail_under_way, report):
    Channel.objects.update(kind="webhook")
    keep_sending(mail_under_way, report, 70)
    assert problems() == {}


def test_a_sender_that_died_is_not_blamed_on_the_mail_server(mail_under_way, report):
    report(120, dead=[ALERTS])
    assert "Silent worker" in problems()[ALERTS]
    assert "mail server" not in problems()[ALERTS]
    report()
    outbox.take_over(mail_under_way.recipient, timezone.now())
    assert problems() == {}


def test_failures_are_grouped_and_old_ones_left_out(report):
    for ago in (90 * 86_400, 600, 60):
        fail(ago)
    fail(30, "expired", count=40)
    groups = [(g.latest.cause, g.times, now_ms() - g.first_ms) for g in recent_failures()]
    assert groups == [("expired", 40, 30_000), ("hard_limit", 2, 600_000)]


def test_the_command(report, capsys):
    fail()
    call_command("lanes")
    assert "1 x hard time limit" in capsys.readouterr().out
    report(25, dead=[MINUTELY])
    with pytest.raises(SystemExit, match="1"):
        call_command("lanes", "--json")
    first = json.loads(capsys.readouterr().out)[0]
    assert [first[key] for key in ("queue", "healthy", "waiting", "running")] == [
        MINUTELY,
        False,
        0,
        0,
    ]


def test_promtool_accepts_the_metrics(report):
    fail()
    text = exposition()
    assert b'portchecks_lane_failures{cause="hard_limit",lane="portchecks-minutely"} 1.0' in text
    subprocess.run([find_program("promtool"), "check", "metrics"], input=text, check=True)
