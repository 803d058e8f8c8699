"""A team that asks for more than its share is the only one that is late, and is told why."""

import os
from unittest.mock import Mock

import pytest

from monitoring.clock import now_ms
from monitoring.lanes import HOURLY, MINUTELY
from portchecks.accounts.models import Team
from portchecks.inventory import writes
from portchecks.inventory.models import Check, CheckState, Schedule
from portchecks.operations.health import lane_health
from portchecks.operations.models import Worker
from portchecks.operations.tasks import tick as tick_task
from portchecks.probing import dispatch, running, scheduling, writer
from portchecks.probing.models import Batch, Throttle
from portchecks.web.live.polling import Versions
from tests.support.probes import OPEN, result


def add(team, host, ports, **fields):
    server = writes.create_server(team, host=host, name=f"server {team.servers.count()}")
    return writes.create_checks(server, ports, **fields)


def make_slots_due(checks, ago_ms=0):
    Schedule.objects.filter(pk__in=[check.pk for check in checks]).update(
        next_slot_ms=now_ms() - ago_ms, extra_due_ms=None
    )


def run_tick():
    dispatch.tick(MINUTELY.queue)
    batch = Batch.objects.latest("pk")
    running.run_batch(batch.pk, "test")
    batch.refresh_from_db()
    return batch


def probed(team):
    return Check.objects.of(team).exclude(state__probed_at_ms=None).count()


def throttles():
    return set(Throttle.objects.current().values_list("team_id", "limit"))


def claimed(team):
    ids = {check_id for batch in Batch.objects.all() for check_id, _ in batch.entries}
    return Check.objects.of(team).filter(pk__in=ids).count()


@pytest.fixture
def short_batches(monkeypatch):
    """What has not started after a second is handed back."""
    monkeypatch.setattr("monitoring.pacing.DEADLINE_SECONDS", 0)
    monkeypatch.setattr(running, "START_GRACE_SECONDS", 1)


@pytest.fixture
def few_sockets(clock, team, other_team, silent_port, listener, short_batches, monkeypatch):
    monkeypatch.setattr("monitoring.pacing.socket_budget", lambda: 20)
    noisy = [
        add(team, "127.0.0.1", [silent_port.port], timeout=4, interval=1800)[0] for _ in range(30)
    ]
    make_slots_due(noisy, ago_ms=1)
    make_slots_due(add(other_team, "127.0.0.1", [listener.port], interval=1800))


def test_silent_ports_take_only_their_teams_share_of_the_sockets(few_sockets, team, other_team):
    batch = run_tick()
    assert (probed(team), probed(other_team)) == (10, 1)
    assert (batch.state, batch.attempts) == ("done", 1)
    assert throttles() == {(team.pk, "sockets")}


@pytest.mark.parametrize(("lane", "interval", "forks"), [(MINUTELY, 60, 1), (HOURLY, 3600, 0)])
def test_only_the_minutely_lanes_large_batches_go_ahead_of_other_work(
    clock, team, listener, monkeypatch, lane, interval, forks
):
    monkeypatch.setattr("monitoring.batch.FORK_ABOVE", 0)
    monkeypatch.setattr(os, "fork", fork := Mock(wraps=os.fork))
    make_slots_due(add(team, "127.0.0.1", [listener.port], interval=interval))
    dispatch.tick(lane.queue)
    running.run_batch(Batch.objects.get().pk, "test")
    assert (probed(team), fork.call_count) == (1, forks)


@pytest.mark.parametrize(
    ("counts", "interval", "forks"),
    [
        pytest.param((2, 2, 1), 10, 1, id="shared"),
        pytest.param((5,), 10, 1, id="one team alone"),
        pytest.param((3, 1), 60, 0, id="dominated"),
        pytest.param((2, 2, 2), 10, 0, id="full on a busy lane"),
        pytest.param((2, 2, 2), 60, 1, id="full while a calm lane catches up"),
    ],
)
def test_a_full_or_dominated_batch_does_not_go_ahead_of_other_work(
    clock, db, listener, monkeypatch, counts, interval, forks
):
    monkeypatch.setattr("monitoring.batch.FORK_ABOVE", 0)
    monkeypatch.setattr(running, "MAX_BATCH_SIZE", 6)
    monkeypatch.setattr(os, "fork", fork := Mock(wraps=os.fork))
    teams = [Team.objects.create(name=name, slug=name) for name in "abc"[: len(counts)]]
    for team, count in zip(teams, counts, strict=True):
        for _ in range(count):
            make_slots_due(add(team, "127.0.0.1", [listener.port], interval=interval))
    run_tick()
    assert (tuple(map(probed, teams)), fork.call_count) == (counts, forks)


def test_a_large_batch_that_could_not_fork_does_without_next_time(
    clock, team, listener, monkeypatch
):
    monkeypatch.setattr("monitoring.batch.FORK_ABOVE", 0)
    monkeypatch.setattr(os, "fork", Mock(side_effect=OSError("Cannot allocate memory")))
    make_slots_due(add(team, "127.0.0.1", [listener.port], interval=60))
    dispatch.tick(MINUTELY.queue)
    batch = Batch.objects.get()
    running.run_batch(batch.pk, "test")
    assert probed(team) == 0

    clock.shift(5)
    dispatch.tick(MINUTELY.queue)
    running.run_batch(batch.pk, "test")
    assert probed(team) == 1


def test_what_was_held_back_is_probed_by_later_ticks(few_sockets, clock, team):
    run_tick()
    clock.shift(5)
    run_tick()
    assert probed(team) == 30
    assert Schedule.objects.filter(next_slot_ms__lt=now_ms()).count() == 0


def test_slow_names_take_only_their_teams_share_of_the_lookups(
    clock, team, other_team, nameserver, listener, short_batches, monkeypatch
):
    monkeypatch.setattr("monitoring.pacing.MAX_LOOKUPS", 10)
    monkeypatch.setattr(running, "START_GRACE_SECONDS", 3)
    slow = [f"host-{number}.slow.test" for number in range(30)]
    nameserver.records = dict.fromkeys([*slow, "quick.test"], ("127.0.0.1",))
    nameserver.delays = dict.fromkeys(slow, 60)
    make_slots_due([add(team, host, [listener.port])[0] for host in slow], ago_ms=1)
    make_slots_due(add(other_team, "quick.test", [listener.port]))
    run_tick()
    assert probed(other_team) == 1
    assert sum(host in nameserver.asked for host in slow) == 5
    assert throttles() == {(team.pk, "lookups")}


@pytest.mark.parametrize(("grace", "made"), [(0.5, 0), (5, 1)])
def test_a_team_that_got_no_socket_at_all_is_not_named(
    clock, team, other_team, silent_port, listener, short_batches, monkeypatch, grace, made
):
    """Several neighbours between them can hold every one."""
    monkeypatch.setattr("monitoring.pacing.socket_budget", lambda: 2)
    monkeypatch.setattr(running, "START_GRACE_SECONDS", grace)
    neighbours = [team, Team.objects.create(name="Third", slug="third")]
    for each in neighbours:
        checks = [add(each, "127.0.0.1", [silent_port.port], timeout=2)[0] for _ in range(2)]
        make_slots_due(checks, ago_ms=1000)
    make_slots_due(add(other_team, "127.0.0.1", [listener.port]), ago_ms=-300)
    run_tick()
    assert probed(other_team) == made
    assert throttles() == {(each.pk, "sockets") for each in neighbours}


@pytest.fixture
def small_batches(clock, team, other_team, monkeypatch):
    """Far more is due than a tick takes, and the noisy team's has waited longest."""
    monkeypatch.setattr(dispatch, "MAX_BATCH_SIZE", 50)
    monkeypatch.setattr(dispatch, "_SPLIT_ABOVE", 25)
    make_slots_due(add(team, "127.0.0.1", range(1, 251), interval=1800), ago_ms=60_000)
    make_slots_due(add(other_team, "127.0.0.1", range(1, 11), interval=1800))


def test_teams_take_turns_for_a_full_tick(small_batches, team, other_team):
    dispatch.tick(MINUTELY.queue)
    assert (claimed(team), claimed(other_team), Batch.objects.count()) == (40, 10, 1)
    assert throttles() == {(team.pk, "time")}


def test_a_team_whose_slots_never_fit_gets_half_a_tick(small_batches, clock, team, other_team):
    Schedule.objects.filter(port_check__server__team=team).update(interval=10)
    dispatch.tick(MINUTELY.queue)
    assert (claimed(team), claimed(other_team)) == (25, 10)
    assert throttles() == {(team.pk, "time")}


def test_a_team_that_is_alone_on_its_lane_gets_the_whole_tick(small_batches, team, other_team):
    Schedule.objects.filter(port_check__server__team=team).update(interval=10)
    Schedule.objects.filter(port_check__server__team=other_team).update(interval=3600)
    dispatch.tick(MINUTELY.queue)
    assert claimed(team) == 50


def test_more_workers_take_more(small_batches, team):
    for pid in (1, 2):
        times = {"started_ms": now_ms(), "seen_ms": now_ms()}
        Worker.objects.create(queue=MINUTELY.queue, pid=pid, concurrency=6, **times)
    tick_task(MINUTELY.queue)
    assert (claimed(team), Batch.objects.count()) == (90, 2)


def test_one_teams_backlog_is_named_and_is_not_the_lanes(small_batches):
    dispatch.tick(MINUTELY.queue)
    lane = lane_health()[0]
    assert not lane.facts.is_behind
    assert [(each["team"], each["limit"]) for each in lane.as_json()["throttled_teams"]] == [
        ("acme", "time")
    ]


def test_a_backlog_that_a_teams_share_holds_back_is_not_called_steady(small_batches):
    dispatch.tick(MINUTELY.queue)
    assert lane_health()[0].facts.trend == "growing"
    Schedule.objects.update(next_slot_ms=now_ms() + 60_000)
    facts = lane_health()[0].facts
    assert (facts.work.waiting, len(facts.work.throttled_teams), facts.trend) == (50, 1, "steady")


def test_a_slot_that_had_to_wait_arrives_once(clock, team, listener, monkeypatch):
    monkeypatch.setattr(dispatch, "MAX_BATCH_SIZE", 3)
    checks = [add(team, "127.0.0.1", [listener.port], interval=60)[0] for _ in range(6)]
    Schedule.objects.update(extra_due_ms=None)
    clock.shift(60)
    run_tick()
    clock.shift(5)
    run_tick()
    assert probed(team) == 6
    assert lane_health()[0].facts.work.arrivals_per_second == 6 / 60

    running.run_batch(dispatch.dispatch_for(checks[0]).pk, "test")
    assert lane_health()[0].facts.work.arrivals_per_second == round(7 / 60, 2)


def test_only_that_team_sees_a_banner(small_batches, client, owner, outsider, clock):
    def page(user, path, **headers):
        client.force_login(user)
        return client.get(path, headers=headers).text

    dispatch.tick(MINUTELY.queue)
    for headers in ({}, {"HX-Request": "true"}):
        assert "share of the probing" in page(owner, "/teams/acme/", **headers)
        assert 'alert-warning">' not in page(outsider, "/teams/other/", **headers)
    outsider.is_staff = True
    outsider.save()
    assert "Probes of the team acme" in page(outsider, "/operations/")

    clock.shift(60)
    assert "probes are late" not in page(owner, "/teams/acme/")
    assert "share of the probing" in page(owner, "/teams/acme/punctuality/")


def test_open_pages_learn_when_the_banner_comes_and_goes(small_batches, team, other_team, clock):
    CheckState.objects.update(fresh_until_ms=now_ms() + 3_600_000)
    versions, teams = Versions(), [team.pk, other_team.pk]
    before = versions.read(teams)
    dispatch.tick(MINUTELY.queue)
    assert [pk for pk, version in versions.read(teams).items() if version != before[pk]] == [
        team.pk
    ]
    clock.shift(60)
    assert versions.read(teams) == before


def test_when_most_teams_are_held_back_the_lane_is_too_small(small_batches, other_team, clock):
    def keep_ticking():
        for _ in range(8):
            Batch.objects.all().delete()
            Schedule.objects.update(next_slot_ms=now_ms() - 5000)
            dispatch.tick(MINUTELY.queue)
            clock.shift(5)
        return lane_health()[0].facts.work.contained_troubles

    assert keep_ticking() == []
    add(other_team, "127.0.0.1", range(1, 101), interval=1800)
    assert keep_ticking() == ["Overloaded: it cannot keep up with 2 of its 2 teams."]


def test_a_backlog_of_extra_probes_is_explained(clock, team, monkeypatch):
    monkeypatch.setattr("portchecks.probing.claims.EXTRAS_PER_SECOND", 20)
    add(team, "127.0.0.1", range(1, 251), interval=1800)
    Schedule.objects.update(extra_due_ms=now_ms() - 9000, next_slot_ms=now_ms() + 900_000)
    dispatch.tick(MINUTELY.queue)
    assert throttles() == {(team.pk, "extras")}


def test_a_small_teams_results_are_stored_first(clock, team, other_team, monkeypatch):
    monkeypatch.setattr(writer, "_MAX_RESULTS_PER_WRITE", 10)
    checks = add(team, "127.0.0.1", range(1, 101)) + add(other_team, "127.0.0.1", [1])
    results = [
        result(OPEN, check_id=check.pk, team_id=check.server.team_id, due_ms=now_ms())
        for check in checks
    ]
    writes_seen, record = [], writer.record
    monkeypatch.setattr(
        writer, "record", lambda own, *more: writes_seen.append(own) or record(own, *more)
    )
    writer.BatchWriter(dispatch.dispatch_for(checks[0])).take(running.Report(results, {}))
    assert results[-1] in writes_seen[0]
    assert CheckState.objects.get(pk=checks[-1].pk).observed == "open"


@pytest.mark.parametrize(("already", "asked", "due"), [(None, 5, 5), (2, 5, 2), (5, 2, 2)])
def test_the_earlier_of_two_requests_stands(add_check, already, asked, due):
    add_check(1)
    Schedule.objects.update(extra_due_ms=already)
    scheduling.make_due(Schedule.objects.all(), asked)
    assert Schedule.objects.get().extra_due_ms == due
