from datetime import timedelta

import pytest
from django.db import transaction
from django.db.models import Min
from django.utils import timezone

from monitoring.clock import now_ms
from monitoring.observations import Observation, Observed, Reason
from monitoring.verdict import Verdict
from portchecks.alerts import tasks
from portchecks.alerts.channel_writes import save_channel
from portchecks.alerts.delivery import channel_health, outbox, sending
from portchecks.alerts.incidents.lifecycle import Transition, settle
from portchecks.alerts.models import Channel
from portchecks.inventory import maintenance
from portchecks.inventory.models import Window
from portchecks.inventory.writes import create_checks, create_server
from tests.support.http import HttpServer

OPEN = Observation("127.0.0.1", Observed.OPEN)
REFUSED = Observation("127.0.0.1", Observed.CLOSED, Reason.REFUSED)
NO_SUCH_NAME = Observation("", Observed.UNKNOWN, Reason.NO_SUCH_NAME)


class Recorder:
    """Confirms verdicts, as the probe lanes do."""

    def deviate(self, *checks):
        self._confirm(
            (c, Verdict.DEVIATING, REFUSED if c.expected == "open" else OPEN) for c in checks
        )

    def recover(self, *checks):
        self._confirm((c, Verdict.OK, OPEN if c.expected == "open" else REFUSED) for c in checks)

    def lose_name(self, *checks):
        self._confirm((c, Verdict.UNCHECKABLE, NO_SUCH_NAME) for c in checks)

    def _confirm(self, results):
        with transaction.atomic():
            settle(
                [Transition(check.pk, verdict, seen, now_ms()) for check, verdict, seen in results]
            )


@pytest.fixture
def recorder():
    return Recorder()


@pytest.fixture
def server(team):
    return create_server(team, name="db", host="db.acme.test")


@pytest.fixture
def check(server):
    return create_checks(server, [5432], label="PostgreSQL")[0]


@pytest.fixture
def wait(clock):
    """Let time pass, with the alerts lane at work whenever something is due."""

    def wait(seconds=10):
        end = timezone.now() + timedelta(seconds=seconds)
        while True:
            tasks.run_due()
            sending.drain(0)
            channel_health.tell_owners()
            if (now := timezone.now()) >= end:
                return
            due = outbox.waiting().aggregate(first=Min("next_attempt_at"))["first"] or end
            step = min(end, now + timedelta(seconds=60), max(due, now + timedelta(seconds=0.5)))
            clock.shift(step - now)

    return wait


@pytest.fixture
def add_channel(team, django_capture_on_commit_callbacks):
    def add(kind, settings, **fields):
        with django_capture_on_commit_callbacks(execute=True):
            return save_channel(Channel(team=team, kind=kind), settings, **fields)

    return add


@pytest.fixture
def receiver():
    with HttpServer(lambda _: (200, "ok")) as server:
        yield server


@pytest.fixture
def heard(smtp):
    """The first word of each subject since it was last asked."""

    def heard():
        words = [message["Subject"].split(":")[0] for message in smtp.messages]
        smtp.messages.clear()
        return words

    return heard


@pytest.fixture
def window(team):
    def plan(minutes=60, **fields):
        now = timezone.now()
        usual = {"name": "Work", "first_day": now.date(), "at": now.time(), "minutes": minutes}
        return maintenance.save_window(Window(team=team), **usual | fields)

    return plan
