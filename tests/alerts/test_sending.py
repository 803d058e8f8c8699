import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from itertools import pairwise

import pytest
from django.db import connection
from django.utils import timezone

from monitoring.lanes import ALERTS
from portchecks.accounts.models import Membership, User
from portchecks.alerts import outbox, retries, sending, tasks
from portchecks.alerts.models import Delivery, Incident
from portchecks.alerts.tasks import deliver
from portchecks.inventory.models import Check
from portchecks.inventory.writes import create_checks, create_server, set_paused


def states():
    return list(Delivery.objects.order_by("pk").values_list("state", flat=True))


def headlines(smtp):
    return [message["Subject"].split(":")[0] for message in smtp.messages]


def restart_with(smtp, **hooks):
    """Give the server aiosmtpd hooks, such as RCPT=..., which return a reply or else None."""

    def handler(command, hook):
        async def handle(server, session, envelope, address, options):
            if reply := hook(session, address):
                return reply
            if command == "MAIL":
                envelope.mail_from = address
            else:
                envelope.rcpt_tos.append(address)
            return "250 OK"

        return handle

    smtp.stop()
    for command, hook in hooks.items():
        setattr(smtp, f"handle_{command}", handler(command, hook))
    smtp.start()


def test_a_backlog_goes_over_one_connection_and_only_once(recorder, server, smtp):
    peers = set()
    restart_with(smtp, RCPT=lambda session, _: peers.add(session.peer))
    recorder.deviate(*create_checks(server, range(1, 26)))
    deliver()
    deliver()
    assert len(smtp.messages) == 25
    assert len(peers) == 1
    assert set(Delivery.objects.values_list("state", "attempts")) == {("sent", 1)}


@pytest.mark.django_db(transaction=True)
def test_workers_side_by_side_send_each_mail_once(wake_ups, recorder, server, smtp):
    def work(_):
        try:
            sending.drain(60)
        finally:
            connection.close()

    recorder.deviate(*create_checks(server, range(1, 81)))
    with ThreadPoolExecutor(4) as workers:
        list(workers.map(work, range(4)))
    ids = [message["Message-ID"] for message in smtp.messages]
    assert len(ids) == len(set(ids)) == 80


def test_rows_that_two_workers_chose_go_to_one(recorder, check):
    recorder.deviate(check)
    chosen = [Delivery.objects.get().pk]
    assert [len(outbox._lease(chosen)) for _ in range(2)] == [1, 0]


def test_a_sender_that_dies_unrecorded_is_repeated_with_the_same_id(
    recorder, check, smtp, clock, monkeypatch
):
    recorder.deviate(check)
    with monkeypatch.context() as dead:
        dead.setattr(outbox, "mark_sent", lambda _: None)
        deliver()
    clock.shift(ALERTS.lease - 1)
    deliver()
    assert len(smtp.messages) == 1
    clock.shift(1)
    deliver()
    first, second = smtp.messages
    assert first["Message-ID"] == second["Message-ID"]


def test_teams_take_turns(recorder, server, other_team, smtp):
    recorder.deviate(*create_checks(server, range(1, 41)))
    recorder.deviate(*create_checks(create_server(other_team, host="other.test"), [80]))
    deliver()
    recipients = [message["To"] for message in smtp.messages]
    assert recipients.index("owner@other.test") <= outbox.ROWS_PER_TURN


def test_a_slow_turn_hands_back_its_rows(recorder, server, other_team, smtp, monkeypatch):
    monkeypatch.setattr(sending, "SECONDS_PER_TURN", 0)
    recorder.deviate(*create_checks(server, [1, 2, 3]))
    recorder.deviate(*create_checks(create_server(other_team, host="other.test"), [1, 2, 3]))
    deliver()
    assert len(smtp.messages) == 6
    assert all(one["To"] != two["To"] for one, two in pairwise(smtp.messages))


def test_a_task_that_runs_out_of_time_sends_for_another(
    recorder, check, smtp, wake_ups, monkeypatch
):
    deliver()
    assert not wake_ups
    recorder.deviate(check)
    monkeypatch.setattr(tasks, "ALERTS", replace(ALERTS, deadline=0))
    deliver()
    assert (len(wake_ups), states()) == (1, ["waiting"])


def test_the_task_closes_paused_incidents(recorder, check, smtp):
    recorder.deviate(check)
    deliver()
    set_paused(Check.objects.all(), True)
    deliver()
    assert Incident.objects.get().resolution == "paused"
    assert headlines(smtp) == ["Down"]


def test_mail_waits_while_the_server_is_down(recorder, server, smtp, clock):
    smtp.stop()
    recorder.deviate(*create_checks(server, range(1, 26)))
    deliver()
    deliver()
    [(state, attempts, error)] = set(Delivery.objects.values_list("state", "attempts", "error"))
    assert (state, attempts) == ("waiting", 1)
    assert "Connection refused" in error
    smtp.start()
    clock.shift(5)
    deliver()
    assert len(smtp.messages) == 25


def test_a_hanging_server_costs_one_timeout(recorder, server, smtp, settings):
    recorder.deviate(*create_checks(server, range(1, 26)))
    with socket.create_server(("127.0.0.1", 0)) as mute:
        settings.EMAIL_PORT, settings.EMAIL_TIMEOUT = mute.getsockname()[1], 0.1
        deliver()
        mute.setblocking(False)
        mute.accept()[0].close()
        with pytest.raises(BlockingIOError):
            mute.accept()
    assert outbox.waiting().filter(attempts=1, error__contains="timed out").count() == 25


def test_retries_are_quick_for_ten_minutes_and_go_on_for_a_day(recorder, check, smtp, clock):
    smtp.stop()
    recorder.deviate(check)
    start, tried = timezone.now(), []
    while (delivery := Delivery.objects.get()).state == "waiting":
        clock.move_to(delivery.next_attempt_at + timedelta(milliseconds=1))
        tried.append((timezone.now() - start).total_seconds())
        deliver()
        if 600 < tried[-1] < 80_000:
            Delivery.objects.update(next_attempt_at=start + timedelta(seconds=85_000))
    assert tried[3] <= 15.1
    assert all(later - earlier <= 55 for earlier, later in pairwise(tried) if earlier < 600)
    assert 86400 <= tried[-1] <= 86400 + 301
    assert delivery.state == "failed"


def test_waits_are_jittered():
    assert len({retries.wait_after(1) for _ in range(10)}) > 1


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
def test_a_refused_recipient_affects_no_other(recorder, check, team, smtp, reply, state):
    Membership.objects.create(team=team, user=User.objects.create_user("oncall@acme.test"))
    restart_with(smtp, RCPT=lambda _, address: address == "owner@acme.test" and reply)
    recorder.deviate(check)
    deliver()
    assert states() == [state, "sent"]
    assert Delivery.objects.get(recipient="owner@acme.test").error == reply


def test_credentials_that_do_not_work_lose_nothing(recorder, check, smtp, settings, clock):
    settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD = "portchecks", "wrong"
    recorder.deviate(check)
    deliver()
    assert "AUTH" in outbox.waiting().get().error
    settings.EMAIL_HOST_USER = ""
    clock.shift(5)
    deliver()
    assert headlines(smtp) == ["Down"]


def test_a_refused_sender_loses_nothing(recorder, check, smtp):
    restart_with(smtp, MAIL=lambda *_: "550 5.7.1 Not your address")
    recorder.deviate(check)
    deliver()
    assert "refuses the sender: 550" in outbox.waiting().get().error


def test_a_server_that_limits_mails_per_connection_is_dialled_again(recorder, server, smtp):
    peers = []

    def two_at_most(session, _):
        peers.append(session.peer)
        return peers.count(session.peer) > 2 and "421 Too many messages"

    restart_with(smtp, MAIL=two_at_most)
    recorder.deviate(*create_checks(server, [1, 2, 3, 4]))
    deliver()
    assert states() == ["sent", "sent", "waiting", "sent"]


def test_a_message_that_cannot_be_written_stops_no_other(recorder, server, smtp):
    recorder.deviate(*create_checks(server, [1, 2]))
    Incident.objects.filter(port=1).update(reason="nonsense")
    deliver()
    assert states() == ["waiting", "sent"]


def test_a_recovery_waits_for_its_alert(recorder, check, smtp, clock):
    smtp.stop()
    recorder.deviate(check)
    deliver()
    recorder.recover(check)
    smtp.start()
    deliver()
    assert not smtp.messages
    clock.shift(5)
    deliver()
    assert headlines(smtp) == ["Down", "Recovered"]


def test_a_recovery_waits_while_another_worker_holds_its_alert(recorder, check, smtp, clock):
    recorder.deviate(check)
    [alert] = outbox.Turns().lease_next()
    recorder.recover(check)
    deliver()
    assert not smtp.messages
    outbox.mark_sent(alert)
    clock.shift(1)
    deliver()
    assert headlines(smtp) == ["Recovered"]


def test_no_recovery_follows_an_alert_that_failed(recorder, check, smtp):
    replies = iter(["550 5.1.1 No such user"])
    restart_with(smtp, RCPT=lambda *_: next(replies, None))
    recorder.deviate(check)
    recorder.recover(check)
    deliver()
    assert states() == ["failed", "skipped"]


def test_a_clock_that_steps_back_strands_nothing_and_keeps_leases(recorder, server, smtp, clock):
    held, queued = create_checks(server, [1, 2])
    recorder.deviate(held)
    outbox.Turns().lease_next()
    recorder.deviate(queued)
    clock.shift(timedelta(hours=-3))
    deliver()
    assert states() == ["waiting", "sent"]
    clock.shift(ALERTS.lease)
    deliver()
    assert states() == ["sent", "sent"]
