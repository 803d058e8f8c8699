import pytest
from django.db import transaction

from monitoring.clock import now_ms
from monitoring.observations import Observation, Observed, Reason
from monitoring.verdict import Verdict
from portchecks.alerts import waking
from portchecks.alerts.incidents import Change, settle
from portchecks.inventory.writes import create_checks, create_server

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
            settle([Change(check.pk, verdict, seen, now_ms()) for check, verdict, seen in results])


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
def wake_ups(monkeypatch):
    calls = []
    monkeypatch.setattr(waking, "wake", lambda: calls.append("wake"))
    return calls
