"""A send that outlasts its task, its lease or the database goes once."""

import threading

import pytest
from django.db import OperationalError

from monitoring.lanes import ALERTS
from portchecks.alerts.delivery import outbox, sending
from portchecks.alerts.models import Delivery
from tests.support.waiting import wait_for

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def hook(team, add_channel, receiver, recorder, check, clock):
    channel = add_channel("webhook", {"url": receiver.url})
    recorder.deviate(check)
    team.channels.exclude(pk=channel.pk).delete()
    clock.shift(10)
    yield lambda: Delivery.objects.get(channel=channel)
    wait_for(lambda: "finishing" not in [each.name for each in threading.enumerate()], "its end")


def test_a_slow_send_keeps_its_lease_after_its_task(hook, receiver, clock, monkeypatch):
    monkeypatch.setattr(sending, "_TASK_SECONDS", 0)
    monkeypatch.setattr(sending, "_RENEW_SECONDS", 0)
    may_answer = threading.Event()
    receiver.answer = lambda _: may_answer.wait() and (200, "")
    try:
        sending.drain(0)
        for _ in range(4):
            ends = hook().next_attempt_at
            clock.shift(ALERTS.lease / 2)
            wait_for(lambda: hook().next_attempt_at > ends, "the lease to be renewed")  # noqa: B023
            sending.drain(0)
    finally:
        may_answer.set()
    wait_for(lambda: hook().state == "sent", "the outcome")
    assert len(receiver.requests) == 1


def test_an_outcome_waits_for_the_database(hook, receiver, clock, monkeypatch):
    is_back, mark_sent = threading.Event(), outbox.mark_sent

    def unless_away(*arguments, **options):
        if not is_back.is_set():
            raise OperationalError("the database system is starting up")
        mark_sent(*arguments, **options)

    monkeypatch.setattr(outbox, "mark_sent", unless_away)
    with pytest.raises(OperationalError):
        sending.drain(0)
    clock.shift(10 * ALERTS.lease)
    sending.drain(0)  # Another worker is the first to reach the database again.
    is_back.set()
    wait_for(lambda: hook().state == "sent", "the outcome")
    clock.shift(ALERTS.lease)
    sending.drain(0)
    assert len(receiver.requests) == 1
