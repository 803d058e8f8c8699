"""While one team's edit holds its rows, on PostgreSQL. On SQLite, every writer waits for it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.db import connection, transaction

from monitoring.clock import now_ms
from monitoring.lanes import MINUTELY
from monitoring.probes import Report
from monitoring.shares import Limit
from portchecks.accounts.models import Team
from portchecks.alerts.models import Incident
from portchecks.inventory import writes
from portchecks.inventory.models import Check, CheckState, Schedule
from portchecks.probing import claims, dispatch, running, sql
from portchecks.probing.models import Batch, Throttle
from portchecks.probing.writer import BatchWriter
from tests.support.probes import OPEN, REFUSED, result
from tests.support.waiting import wait_for

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgres_only]


def on_own_connection(action):
    try:
        return action()
    finally:
        connection.close()


@contextmanager
def uncommitted(edit):
    made, may_commit = threading.Event(), threading.Event()

    @transaction.atomic
    def hold():
        edit()
        made.set()
        may_commit.wait()

    with ThreadPoolExecutor(3) as threads:
        holding = threads.submit(on_own_connection, hold)
        try:
            wait_for(lambda: made.is_set() or holding.done(), "the edit")
            yield lambda action: threads.submit(on_own_connection, action)
        finally:
            may_commit.set()
        holding.result()


def someone_waits_for_a_lock():
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
        return cursor.fetchone()[0]


@pytest.fixture
def checks(team, other_team, closed_port, monkeypatch):
    monkeypatch.setattr(dispatch, "wake_worker", lambda batch: None)
    servers = [writes.create_server(each, host="127.0.0.1") for each in (team, other_team)]
    return [writes.create_checks(each, [closed_port.port], confirmations=1)[0] for each in servers]


def retime(team):
    return lambda: writes.set_interval(team, Check.objects.of(team), 300)


def test_a_slow_claim_keeps_no_batch_from_showing_life(checks, monkeypatch):
    batch = dispatch.dispatch_for(checks[0])
    Batch.objects.update(state=Batch.State.RUNNING, started_ms=now_ms())
    unlocked = []

    def claim_due(*_):
        free = Batch.objects.select_for_update(skip_locked=True).values_list("pk", flat=True)
        with ThreadPoolExecutor(1) as thread:
            read = transaction.atomic(lambda: list(free))
            unlocked.extend(thread.submit(on_own_connection, read).result())
        return claims.Claimed([], 0)

    monkeypatch.setattr(dispatch, "claim_due", claim_due)
    dispatch.tick(MINUTELY.queue)
    assert (unlocked, Batch.objects.get().silent_ticks) == ([batch.pk], 1)


def test_an_edit_is_named_even_if_its_teams_slots_would_not_fit(team, checks, monkeypatch):
    monkeypatch.setattr(dispatch, "MAX_BATCH_SIZE", 4)
    writes.create_checks(checks[0].server, range(1, 11), interval=10)
    Schedule.objects.update(next_slot_ms=now_ms() - 5000, extra_due_ms=None)
    with uncommitted(retime(team)) as meanwhile:
        meanwhile(lambda: dispatch.tick(MINUTELY.queue)).result(60)
        assert Throttle.objects.values_list("team_id", "limit").get() == (team.pk, "edit")


def test_check_now_during_an_edit_holds_up_no_tick(team, checks):
    own, other = checks
    dispatch.dispatch_for(other)  # So that the request has to go to the schedule.
    Schedule.objects.update(next_slot_ms=now_ms() - 5000)
    with uncommitted(retime(team)) as meanwhile:
        meanwhile(lambda: dispatch.check_now(Check.objects.filter(pk=own.pk)))
        wait_for(someone_waits_for_a_lock, "the request to wait for the edit")
        meanwhile(lambda: dispatch.tick(MINUTELY.queue)).result(60)
        assert {pk for pk, _ in Batch.objects.get(on_demand=False).entries} == {other.pk}
        assert Throttle.objects.values_list("team_id", "limit").get() == (team.pk, "edit")


def test_a_request_that_lingers_after_check_now_holds_up_no_tick(checks):
    Schedule.objects.update(next_slot_ms=now_ms())
    own = Check.objects.filter(pk=checks[0].pk)
    with uncommitted(lambda: dispatch.check_now(own)) as meanwhile:
        meanwhile(lambda: dispatch.tick(MINUTELY.queue)).result(60)
        assert Batch.objects.get().size == 2


def test_after_a_step_of_the_clock_a_tick_waits_for_no_edit(team, checks):
    ahead = now_ms() + 86_400_000
    Schedule.objects.update(next_slot_ms=ahead, extra_due_ms=ahead)
    with uncommitted(retime(team)) as meanwhile:
        meanwhile(lambda: dispatch.tick(MINUTELY.queue)).result(60)
        assert Schedule.objects.get(pk=checks[1].pk).next_slot_ms < ahead


def test_a_lock_in_one_teams_way_keeps_out_only_its_results(checks):
    """Renaming a server blocks every new row that refers to it, such as an incident."""
    results = [
        result(REFUSED, check_id=c.pk, team_id=c.server.team_id, confirmations=1, due_ms=now_ms())
        for c in checks
    ]
    writer = BatchWriter(dispatch.dispatch_for(checks[0]))
    with uncommitted(lambda: writes.update_server(checks[0].server, name="new")) as meanwhile:
        meanwhile(lambda: writer.take(Report(results, {}))).result(60)
        assert (Incident.objects.get().port_check, writer.unsaved) == (checks[1], 1)
    wait_for(lambda: writer.take(Report([], {})) or not writer.unsaved, "the other result")
    assert Incident.objects.count() == 2


def test_a_batch_does_not_outstay_its_time_for_an_edit(team, checks, monkeypatch):
    monkeypatch.setattr(running, "LONGEST_BATCH_SECONDS", 2)
    Schedule.objects.update(next_slot_ms=now_ms())
    dispatch.tick(MINUTELY.queue)
    with uncommitted(retime(team)) as meanwhile:
        meanwhile(lambda: running.run_batch(Batch.objects.get().pk, "test")).result(60)
        assert Batch.objects.values_list("state", "probes").get() == ("done", 1)
        assert Throttle.objects.values_list("team_id", "limit").get() == (team.pk, "edit")


def test_an_edit_of_one_check_costs_the_teams_others_no_slot(checks):
    edited = checks[0]
    [other] = writes.create_checks(edited.server, [1], interval=1800)
    slot_ms = now_ms()
    Schedule.objects.update(next_slot_ms=slot_ms, extra_due_ms=None)
    dispatch.tick(MINUTELY.queue)
    batch = Batch.objects.get()
    deferred = [(probe, Limit.SOCKETS) for probe, _ in sql.load_probes(batch.entries)]
    writer = BatchWriter(batch)
    writer.take(Report([], {}, deferred))
    with uncommitted(lambda: writes.update_check(edited, timeout=2)) as meanwhile:
        meanwhile(lambda: writer.close(len(deferred), 0)).result(60)
    assert Schedule.objects.get(pk=other.pk).next_slot_ms == slot_ms


def test_an_edit_that_holds_one_state_keeps_no_other_repeat_out(clock, team, checks):
    CheckState.objects.update(last_slot_ms=now_ms() - 60_000)
    writer = BatchWriter(dispatch.dispatch_for(checks[0]))

    def take_a_round():
        results = [
            result(OPEN, check_id=c.pk, team_id=c.server.team_id, due_ms=now_ms()) for c in checks
        ]
        writer.take(Report(results, {}))

    take_a_round()
    clock.shift(60)
    with uncommitted(retime(team)) as meanwhile:
        meanwhile(take_a_round).result(60)
        assert list(CheckState.objects.order_by("pk").values_list("probes", flat=True)) == [1, 2]
        assert (writer.unsaved, writer.is_failing) == (1, False)


@pytest.mark.parametrize(("after", "limit"), [(60, 1), (200, 1000)], ids=["by turns", "a stop"])
def test_a_locked_follower_loses_no_slot_when_its_cursor_moves_on(clock, checks, after, limit):
    def claim(seconds, limit=1000):
        clock.shift(seconds)
        return {each.check_id for each in claims.claim_due([60], now_ms(), limit).claims}

    claim(60)
    claim(60)
    assert Schedule.objects.following().count() == 2
    locked = Schedule.objects.filter(pk=checks[0].pk).select_for_update(no_key=True)
    with uncommitted(lambda: list(locked)) as meanwhile:
        claimed = meanwhile(transaction.atomic(lambda: claim(after, limit))).result(60)
    assert claimed | claim(0) == {check.pk for check in checks}


def test_a_locked_follower_loses_no_slot_just_after_a_step_back(clock, checks):
    for _ in range(2):
        clock.shift(60)
        claims.claim_due([60], now_ms(), 1000)
    slot_ms = Schedule.objects.get(pk=checks[0].pk).next_slot_ms - 3_600_000
    clock.move_to(slot_ms / 1000 - 4)
    locked = Schedule.objects.filter(pk=checks[0].pk).select_for_update(no_key=True)
    with uncommitted(lambda: list(locked)) as meanwhile:
        claim = transaction.atomic(lambda: claims.claim_due([60], now_ms(), 1000).claims)
        assert (slot_ms, checks[0].pk, 60) in meanwhile(claim).result(60)


@pytest.fixture
def crowded(clock, checks):
    """Each of two teams has 20 slots overdue, the first check's longest."""
    for check in checks:
        writes.create_checks(check.server, range(1, 20), interval=check.interval)
    Schedule.objects.update(interval=10, next_slot_ms=now_ms() - 6000, extra_due_ms=None)
    Schedule.objects.filter(pk=checks[0].pk).update(next_slot_ms=now_ms() - 7000)


def holding(schedules):
    return uncommitted(lambda: list(schedules.select_for_update(no_key=True, of=["self"])))


def test_a_claim_by_turns_leaves_the_other_slots_free_for_an_edit(crowded):
    with uncommitted(lambda: claims.claim_due([10], now_ms(), 10)), transaction.atomic():
        assert Schedule.objects.all().unlocked().update(extra_due_ms=None) == 30


def test_the_turns_of_locked_slots_go_to_other_teams(crowded, team, other_team):
    with holding(Schedule.objects.filter(port_check__server__team=team)):
        claimed = transaction.atomic(claims.claim_due)([10], now_ms(), 20)
    others = Check.objects.of(other_team).values_list("pk", flat=True)
    assert {each.check_id for each in claimed.claims} == set(others)


def test_a_team_that_is_alone_fills_the_tick_around_a_locked_slot(crowded, checks, other_team):
    Schedule.objects.filter(port_check__server__team=other_team).delete()
    with holding(Schedule.objects.filter(pk=checks[0].pk)):
        claimed = transaction.atomic(claims.claim_due)([10], now_ms(), 8)
    assert (len(claimed.claims), claimed.met_limit) == (8, True)


def test_locked_slots_use_up_none_of_a_capped_teams_share(crowded, team, other_team):
    Schedule.objects.filter(port_check__server__team=other_team).update(
        next_slot_ms=now_ms() + 9000
    )
    oldest = list(Check.objects.of(team).order_by("pk").values_list("pk", flat=True)[:6])
    Schedule.objects.filter(pk__in=oldest).update(next_slot_ms=now_ms() - 7000)
    with holding(Schedule.objects.filter(pk__in=oldest)):
        claimed = transaction.atomic(claims.claim_due)([10], now_ms(), 12)
    assert (len(claimed.claims), claimed.met_limit) == (6, True)


def test_an_edit_on_a_full_lane_is_named_if_no_team_had_all_its_turns(
    crowded, team, other_team, monkeypatch
):
    monkeypatch.setattr(dispatch, "MAX_BATCH_SIZE", 12)
    third = Team.objects.create(name="Third", slug="third")
    moved = writes.create_checks(writes.create_server(third, host="127.0.0.1"), range(1, 5))
    kept = Check.objects.of(other_team)[:4]
    Schedule.objects.exclude(port_check__server__team=team).update(next_slot_ms=now_ms() + 9000)
    Schedule.objects.filter(pk__in=[c.pk for c in (*moved, *kept)]).update(
        interval=10, next_slot_ms=now_ms(), extra_due_ms=None
    )
    with holding(Schedule.objects.filter(port_check__server__team=team)):
        dispatch.tick(MINUTELY.queue)
    assert Batch.objects.get().size == 8
    assert Throttle.objects.values_list("team_id", "limit").get() == (team.pk, "edit")


def test_stale_statistics_do_not_make_each_lock_go_through_all_stored_slots(clock, team):
    """As after a large import, when PostgreSQL still thinks that every check follows its cursor."""
    for number in range(10):
        server = writes.create_server(team, host="127.0.0.1", name=f"server {number}")
        writes.create_checks(server, range(1, 201))
    Schedule.objects.update(next_slot_ms=None, offset_ms=0, extra_due_ms=None)
    rows_read = "SELECT pg_stat_get_xact_tuples_returned('schedule_stored_slots'::regclass)"
    with connection.cursor() as cursor:
        cursor.execute("VACUUM FULL ANALYZE inventory_schedule")
        with transaction.atomic():
            Schedule.objects.update(next_slot_ms=now_ms())
            [before] = cursor.execute(rows_read).fetchone()
            assert len(sql.lock_slots_by_turns([60], now_ms() + 1, 500)) == 500
            [after] = cursor.execute(rows_read).fetchone()
    assert after - before <= 2000
