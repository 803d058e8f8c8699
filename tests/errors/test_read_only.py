"""Pages, the API and lane health, on a database that answers reads and refuses writes."""

import pytest
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.backends.signals import connection_created

from portchecks.accounts.models import User
from portchecks.operations import watchdog
from portchecks.operations.health import lane_health
from portchecks.operations.health.database import try_writing
from portchecks.web.operations.endpoints import lane_states
from tests.errors.world import READS, WRITES, error_code

READ_ONLY = {
    "sqlite": "PRAGMA query_only = ON",
    "postgresql": "SET default_transaction_read_only = on",
}


@pytest.fixture
def read_only(world):
    def restrict(connection, **_):
        connection.cursor().execute(READ_ONLY[connection.vendor])

    connection.close()
    connection_created.connect(restrict)
    yield
    connection_created.disconnect(restrict)
    connection.close()


def test_everything_can_be_read(world, read_only):
    assert [str(each) for each in READS if world.send(each).status_code != 200] == []


def test_every_write_is_a_503_that_says_why(world, read_only):
    for request in WRITES:
        response = world.send(request)
        assert (str(request), response.status_code) == (str(request), 503)
        assert "The database is read-only" in response.text
        assert response["Retry-After"]
        if request.is_for_api:
            assert error_code(response) == "unavailable"


def test_signing_out_is_a_503(world, read_only):
    assert world.client.post("/accounts/logout/").status_code == 503


def test_every_lane_is_unhealthy_for_that_one_cause(world, read_only, capsys):
    assert {problem[:25] for lane in lane_health() for problem in lane.problems} == {
        "The database is read-only"
    }
    lane_states.cache_clear()
    assert world.client.get("/healthz/lanes").text.count("unhealthy") == 4
    lane_states.cache_clear()
    with pytest.raises(SystemExit, match="1"):
        call_command("lanes")
    assert "The database is read-only" in capsys.readouterr().out


def test_pages_have_a_banner(world, read_only, monkeypatch):
    monkeypatch.setattr(watchdog._outages, "trouble", try_writing())
    assert "The database is read-only." in world.client.get("/teams/acme/").text


@pytest.mark.parametrize("path", ["/teams/acme/", "/api/v1/servers/"])
def test_a_database_that_is_away_is_a_503(world, path):
    def refuse(*_):
        raise OperationalError("connection refused")

    with connection.execute_wrapper(refuse):
        response = world.client.get(path)
    assert response.status_code == 503
    assert "The database cannot be reached" in response.text


def test_a_bug_is_a_500_in_the_form_of_every_error(world, monkeypatch):
    monkeypatch.setattr("portchecks.api.access.use_token", lambda _: User.secret)
    response = world.client.get("/api/v1/servers/")
    assert (response.status_code, error_code(response)) == (500, "server_error")
    assert "secret" not in response.text


def test_what_never_reaches_a_view_has_that_form_too(world):
    assert error_code(world.client.get("/api/v2/servers/")) == "not_found"
    elsewhere = world.client.get("/api/v1/servers/", headers={"Host": "other.test"})
    assert (elsewhere.status_code, error_code(elsewhere)) == (400, "bad_request")
