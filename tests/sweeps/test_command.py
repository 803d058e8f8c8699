"""The command's clock is in the test's hand, and the lane works while the command sleeps."""

import json
from types import SimpleNamespace

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from portchecks.sweeps import running
from portchecks.sweeps.management.commands import sweep as command


@pytest.fixture
def sweep(add_check, listener, monkeypatch, capsys):
    server = add_check(listener.port).server

    def sweep(meanwhile):
        waited = []

        def sleep(_):
            waited.append(10)
            meanwhile(server, sum(waited))

        fake = SimpleNamespace(sleep=sleep, monotonic=lambda: 1_000_000 + sum(waited))
        monkeypatch.setattr(command, "time", fake)
        options = {"team": "acme", "server": server.name, "ports": str(listener.port)}
        call_command("sweep", json=True, **options)
        return json.loads(capsys.readouterr().out)["open"]

    return sweep


def finish():
    while running.advance():
        pass


def test_a_sweep_that_ends_before_the_first_look(sweep, listener):
    assert sweep(lambda *_: finish()) == [listener.port]


def test_it_waits_while_the_lane_finishes_other_sweeps(sweep, listener):
    def others_first(server, seconds):
        if seconds >= 200:
            finish()
        done = {"finished_at": timezone.now(), "turn_ms": seconds, "port_count": 1}
        server.sweeps.create(team=server.team, ports="1", purpose="recheck", **done)

    assert sweep(others_first) == [listener.port]


def test_with_no_worker_it_says_so(sweep):
    with pytest.raises(CommandError, match="No worker is sweeping"):
        sweep(lambda *_: None)
