"""However many requests wait, they leave the database's connections to others."""

import http.client
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from itertools import islice

import psycopg
import pytest

from portchecks.connections import MAX_CONNECTIONS_PER_TEAM
from portchecks.probing.gate import MAX_GATES_PER_TEAM
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow

REQUESTS = 120
CLIENTS = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'"


@pytest.fixture
def stack(install, closed_port):
    """With no worker, so that nothing is probed."""
    stack = install("services")
    stack.migrate()
    for team in ("acme", "other"):
        stack.add_checks(f"db,127.0.0.1,{closed_port.port},closed,1d", team=team)
    stack.tokens = {
        team: stack.manage("create_token", "--team", team).stdout.strip()
        for team in ("acme", "other")
    }
    web = [sys.executable, "-m", "uvicorn", "config.asgi:application", f"--port={stack.port}"]
    stack.start("web", web)
    stack.wait_for_log("web", "Uvicorn running")
    return stack


def call(stack, team, method, path):
    with closing(http.client.HTTPConnection("127.0.0.1", stack.port, timeout=180)) as connection:
        token = {"Authorization": f"Bearer {stack.tokens[team]}"}
        connection.request(method, f"/api/v1/{path}", headers=token)
        return connection.getresponse().status


def test_waiting_gates_hold_no_connection_and_are_limited(stack):
    with ThreadPoolExecutor(REQUESTS) as threads:
        gates = [
            threads.submit(call, stack, "acme", "POST", "servers/1/verify/?wait=60")
            for _ in range(REQUESTS)
        ]
        refused = islice(as_completed(gates), REQUESTS - MAX_GATES_PER_TEAM)
        assert {gate.result() for gate in refused} == {429}
        # This query's, the one that looks for all gates, and the watchdog's.
        wait_for(lambda: stack.query(CLIENTS)[0][0] <= 3, "the gates to let go", 30)
        assert call(stack, "acme", "GET", "servers/") == 200
        assert call(stack, "other", "POST", "servers/2/verify/?wait=0") == 409

        stack.start_plain(lanes=["portchecks-minutely", "portchecks"])
        statuses = Counter(gate.result() for gate in gates)
    assert statuses == {200: MAX_GATES_PER_TEAM, 429: REQUESTS - MAX_GATES_PER_TEAM}


def test_requests_that_wait_for_their_teams_lock_leave_room_for_other_teams(stack):
    blocked = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    with (
        ThreadPoolExecutor(REQUESTS) as threads,
        psycopg.connect(stack.env["DATABASE_URL"]) as edit,
    ):
        edit.execute("SELECT 1 FROM accounts_team WHERE slug = 'acme' FOR NO KEY UPDATE")
        deletes = [
            threads.submit(call, stack, "acme", "DELETE", "servers/1/") for _ in range(REQUESTS)
        ]
        wait_for(lambda: stack.query(blocked)[0][0] >= MAX_CONNECTIONS_PER_TEAM, "the requests")
        assert call(stack, "other", "GET", "servers/") == 200
        assert stack.query(blocked) == [(MAX_CONNECTIONS_PER_TEAM,)]
    assert {delete.result() for delete in deletes} <= {204, 404, 429}
