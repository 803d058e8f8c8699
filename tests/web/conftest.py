import pytest
from django.core.cache import cache

from monitoring.clock import now_ms
from portchecks.alerts.models import Incident
from portchecks.inventory import writes
from portchecks.inventory.models import CheckState


@pytest.fixture(autouse=True)
def _forget_sign_in_attempts():
    cache.clear()


@pytest.fixture
def member(client, owner, team):
    client.force_login(owner)
    return client


@pytest.fixture
def server(team):
    return writes.create_server(team, host="127.0.0.1", name="db-primary")


@pytest.fixture
def check(server):
    return writes.create_checks(server, [5432])[0]


@pytest.fixture
def probed():
    """Leave a check's state as probes would."""

    def set_state(check, confirmed="ok", **fields):
        now = now_ms()
        usual = {"observed": "open", "probed_at_ms": now, "fresh_until_ms": now + 600_000}
        CheckState.objects.filter(pk=check.pk).update(confirmed=confirmed, **usual | fields)

    return set_state


@pytest.fixture
def open_incident():
    def create(check, at="2026-03-01T10:00Z", **fields):
        return Incident.objects.create(
            team=check.server.team,
            server=check.server,
            port_check=check,
            kind=Incident.Kind.OUTAGE,
            server_name=check.server.name,
            host=check.server.host,
            port=check.port,
            expected="open",
            observed="closed",
            reason="refused",
            first_seen_at=at,
            opened_at=at,
            **fields,
        )

    return create
