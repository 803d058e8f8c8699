"""Never lost, and never twice."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from email.utils import format_datetime
from itertools import pairwise

import pytest
from django.db import connection
from django.utils import timezone

from monitoring.lanes import ALERTS
from portchecks.accounts.models import Membership, User
from portchecks.alerts.channels.failures import Refused
from portchecks.alerts.delivery import outbox, planning, retries, sending
from portchecks.alerts.models import Delivery, Incident
from portchecks.inventory.writes import create_checks, create_server
from tests.support.http import HttpServer


def states(**filters):
    return list(Delivery.objects.filter(**filters).order_by("pk").values_list("state", flat=True))


def refuse_recipients(smtp, reply_for):
    async def handle(server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return reply_for(address) or "250 OK"

    smtp.stop()
    smtp.handle_RCPT = handle
    smtp.start()


def events(request):
    return [event["event"] for event in json.loads(request.body)["data"]["events"]]


@pytest.mark.django_db(transaction=True)
def test_workers_side_by_side_send_each_message_once(recorder, team, check, smtp, clock):
    def work(_):
        try:
            for _ in range(5):
                sending.drain(0)
        finally:
            connection.close()

    for number in range(19):
        Membership.objects.create(team=team, user=User.objects.create_user(f"{number}@acme.test"))
    recorder.deviate(check)
    clock.shift(10)
    with ThreadPoolExecutor(4) as workers:
        list(workers.map(work, range(4)))
    work(None)
    assert len(smtp.messages) == len({message["To"] for message in smtp.messages}) == 20


def test_a_sender_that_died_is_repeated_as_the_same_message(
    recorder, server, smtp, wait, monkeypatch
):
    first, second = create_checks(server, [1, 2])
    recorder.deviate(first)
    with monkeypatch.context() as dead:
        dead.setattr(sending, "_record", lambda *_: None)
        wait(7)
    recorder.deviate(second)
    wait(ALERTS.lease - 1)
    assert len(smtp.messages) == 1
    wait()
    one, again, other = ((each["Message-ID"], each["Subject"]) for each in smtp.messages)
    assert one == again != other


def test_what_piled_up_goes_as_one_message_in_order(recorder, server, receiver, add_channel, wait):
    add_channel("webhook", {"url": receiver.url})
    first, second = create_checks(server, [1, 2])
    receiver.answer = lambda _: (503, "")
    for step, check in (
        (recorder.deviate, first),
        (recorder.recover, first),
        (recorder.deviate, second),
    ):
        step(check)
        wait(100)
    receiver.requests.clear()
    receiver.answer = lambda _: (200, "")
    wait(60)
    assert list(map(events, receiver.requests)) == [["opened", "resolved", "opened"]]


def test_mail_waits_while_the_server_is_down(recorder, check, smtp, wait):
    smtp.stop()
    recorder.deviate(check)
    wait(60)
    delivery = Delivery.objects.get()
    assert (delivery.state, delivery.service_down) == ("waiting", True)
    assert "Connection refused" in delivery.error
    smtp.start()
    wait(60)
    assert len(smtp.messages) == 1


@pytest.mark.parametrize(
    "reply",
    [
        lambda: (429, "", {"Retry-After": "120"}),
        lambda: (
            503,
            "",
            {"Retry-After": format_datetime(timezone.now() + timedelta(seconds=120))},
        ),
        lambda: (429, '{"retry_after": 120.0}'),
        lambda: (429, '{"ok": false, "parameters": {"retry_after": 120}}'),
    ],
)
def test_retry_after_is_honoured_for_all_that_follows(
    recorder, server, receiver, add_channel, wait, reply
):
    add_channel("webhook", {"url": receiver.url})
    first, second = create_checks(server, [1, 2])
    receiver.answer = lambda _: reply() if len(receiver.requests) == 1 else (200, "")
    recorder.deviate(first)
    wait(20)
    recorder.deviate(second)
    wait(100)
    assert len(receiver.requests) == 1
    wait(10)
    assert events(receiver.requests[1]) == ["opened", "opened"]


def test_retries_are_quick_for_ten_minutes_and_go_on_for_a_day(
    recorder, check, receiver, add_channel, wait, clock, smtp
):
    channel, tried = add_channel("webhook", {"url": receiver.url}), []
    receiver.answer = lambda _: tried.append(timezone.now().timestamp()) or (500, "")
    recorder.deviate(check)
    wait(1500)
    assert all(
        later - earlier <= 60 for earlier, later in pairwise(tried) if earlier < tried[0] + 600
    )
    assert len({request.headers["webhook-id"] for request in receiver.requests}) == 1
    clock.shift(84_000)
    wait()
    assert states(channel=channel) == ["waiting"]
    wait(1300)
    assert states(channel=channel) == ["failed"]
    assert smtp.messages[-1]["Subject"] == "Alerts no longer reach Webhook"


def test_waits_are_jittered():
    assert len({retries.wait_after(1) for _ in range(10)}) > 1


def test_a_permanent_failure_disables_the_channel_and_tells_the_owners_once(
    recorder, check, receiver, add_channel, wait, smtp, caplog
):
    channel = add_channel("slack", {"url": f"{receiver.url}/s3cret"})
    receiver.answer = lambda request: (404, "no_service")
    recorder.deviate(check)
    wait()
    recorder.recover(check)
    wait(300)
    channel.refresh_from_db()
    assert (channel.enabled, channel.last_error) == (
        False,
        "HTTP 404 Not Found. The webhook is disabled or removed.",
    )
    assert len(receiver.requests) == 1
    assert [each["Subject"] for each in smtp.messages].count("Alerts no longer reach Slack") == 1
    assert "s3cret" not in caplog.text + channel.encrypted_settings


def test_a_hanging_webhook_delays_no_other(recorder, check, other_team, add_channel, wait, smtp):
    """The hanging one answers only once the other team has its mail."""
    answered = threading.Event()

    def hang(_):
        while not any(each["To"] == "owner@other.test" for each in smtp.messages):
            answered.wait(0.05)
        return 200, ""

    with HttpServer(hang) as slow:
        channel = add_channel("webhook", {"url": slow.url})
        recorder.deviate(check, *create_checks(create_server(other_team, host="other.test"), [80]))
        wait()
    assert list(channel.deliveries.values_list("state", "attempts")) == [("sent", 1)]


@pytest.mark.parametrize(
    ("reply", "state"),
    [
        ("550 5.1.1 User unknown in relay recipient table", "failed"),
        ("550 No such user", "failed"),
        ("450 4.2.0 Greylisted", "waiting"),
        ("554 5.7.1 Relay access denied", "waiting"),
        ("550 Relaying denied", "waiting"),
        ("553 5.1.8 Domain of sender address does not exist", "waiting"),
        ("530 Authentication required", "waiting"),
    ],
)
def test_a_refused_member_affects_no_other(recorder, check, team, smtp, wait, reply, state):
    Membership.objects.create(team=team, user=User.objects.create_user("oncall@acme.test"))
    refuse_recipients(smtp, lambda address: address == "owner@acme.test" and reply)
    recorder.deviate(check)
    wait()
    assert states() == [state, "sent"]
    assert team.channels.get().enabled


def test_credentials_that_do_not_work_lose_nothing(recorder, check, smtp, settings, wait):
    settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD = "portchecks", "wrong"
    recorder.deviate(check)
    wait()
    assert "AUTH" in outbox.waiting().get().error
    settings.EMAIL_HOST_USER = ""
    wait()
    assert states() == ["sent"]


def test_a_message_that_cannot_be_written_stops_no_other(recorder, check, other_team, smtp, wait):
    recorder.deviate(check, *create_checks(create_server(other_team, host="other.test"), [80]))
    Incident.objects.filter(port_check=check).update(reason="nonsense")
    wait()
    assert states() == ["waiting", "sent"]


def test_no_recovery_follows_an_alert_that_failed_while_it_waited(
    recorder, check, smtp, wait, clock
):
    recorder.deviate(check)
    clock.shift(7)
    outgoing = planning.take_message(*outbox.due_recipients()[0][:2])
    recorder.recover(check)
    wait(20)
    outbox.mark_failed(outgoing, Refused("550 No such user"))
    wait()
    assert (states(), smtp.messages) == (["failed", "skipped"], [])


def test_an_operator_retries_what_failed(recorder, check, smtp, wait):
    replies = iter(["550 5.1.1 No such user"])
    refuse_recipients(smtp, lambda _: next(replies, None))
    recorder.deviate(check)
    wait()
    assert outbox.send_again(Delivery.objects.all()) == 1
    wait()
    assert states() == ["sent"]


def test_a_clock_that_steps_back_strands_nothing(recorder, check, smtp, clock, wait):
    recorder.deviate(check)
    clock.shift(timedelta(hours=-3))
    wait()
    assert states() == ["sent"]


def test_a_group_that_has_moved_gets_its_alert(add_channel, receiver, recorder, check, wait):
    moved = {"ok": False, "error_code": 400, "parameters": {"migrate_to_chat_id": -1002}}
    receiver.answer = lambda request: (
        (200, '{"ok": true}') if b"-1002" in request.body else (400, json.dumps(moved))
    )
    channel = add_channel("telegram", {"server": receiver.url, "token": "1:token", "chat": "-100"})
    recorder.deviate(check)
    wait(20)
    channel.refresh_from_db()
    assert (channel.settings["chat"], channel.deliveries.get().state) == ("-1002", "sent")
    assert not channel.failures.exists()
