import pytest
from django.core.cache import cache
from django.utils import timezone
from rest_framework.test import APIClient

from portchecks.accounts.tokens import create_token
from portchecks.alerts.channel_writes import save_channel
from portchecks.alerts.models import Channel
from portchecks.inventory import profiles, writes
from portchecks.sweeps.models import Routine


@pytest.fixture
def api_of():
    cache.clear()

    def api_of(team, **options):
        client = APIClient()
        client.default_format = "json"
        client.credentials(HTTP_AUTHORIZATION=f"Bearer {create_token(team, 'CI', **options)}")
        return client

    return api_of


@pytest.fixture
def api(api_of, team):
    return api_of(team)


@pytest.fixture
def rows(team):
    """One of each, by the path that lists it."""
    server, now = writes.create_server(team, host="db.acme.test"), timezone.now()
    [check] = writes.create_checks(server, [5432])
    return {
        "servers": server,
        "checks": check,
        "profiles": profiles.profile_named(team, "Web server"),
        "channels": save_channel(
            Channel(team=team, kind="slack"), {"url": "http://hooks.test/s3cret"}
        ),
        "maintenance-windows": team.windows.create(
            name="Work", first_day="2030-01-01", at="03:00", minutes=5
        ),
        "sweeps": team.sweeps.create(server=server, ports="1", port_count=1),
        "sweep-routines": Routine.objects.create(server=server, every_days=1, next_at=now),
        "badges": team.badges.create(server=server),
        "incidents": team.incidents.create(
            server=server,
            port_check=check,
            kind="outage",
            port=5432,
            expected="open",
            first_seen_at=now,
            opened_at=now,
        ),
    }
