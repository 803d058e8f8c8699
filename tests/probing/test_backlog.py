"""A busy lane passes over what is overdue, and any other lane catches up."""

import pytest
from django.db.models import F

from monitoring.clock import now_ms
from monitoring.lanes import MINUTELY
from monitoring.probes import Report
from monitoring.shares import Limit
from monitoring.slots import next_slot_ms
from portchecks.inventory import writes
from portchecks.inventory.models import CheckState, Schedule
from portchecks.probing import dispatch, sql, throttles, writer
from portchecks.probing.claims import Claimed, claim_due
from portchecks.probing.models import Batch, Throttle
from tests.support.probes import OPEN, result

INTERVALS = dispatch.intervals_on(MINUTELY.queue)
# For ten slots a tick.
OVERFULL, BUSY, CALM = 8, 14, 40


@pytest.fixture
def checks(clock, team):
    return writes.create_checks(writes.create_server(team, host="127.0.0.1"), range(1, 121))


def claim(clock, limit, after=5):
    clock.shift(after)
    return claim_due(INTERVALS, now_ms(), limit).claims


def settle(clock):
    for _ in range(13):
        claim(clock, 1000)


@pytest.mark.parametrize("were_following", [True, False], ids=["a stop", "a long import"])
def test_a_busy_lane_is_on_time_at_once(clock, checks, were_following):
    if were_following:
        settle(clock)
    clock.shift(200)
    since_ms, claims = now_ms() + 8000, []
    for _ in range(12):
        new = claim(clock, BUSY)
        assert all(each.due_ms >= now_ms() for each in new)
        claims += new
    slots = sorted((each.check_id, each.due_ms) for each in claims)
    assert slots == [(c.pk, next_slot_ms(c.pk, 60, since_ms - 1)) for c in checks]
    assert Schedule.objects.following().count() == len(checks)


@pytest.fixture
def many_checks(clock, team):
    """A hundred slots a tick, all of them following."""
    for number in range(6):
        server = writes.create_server(team, host="127.0.0.1", name=f"server {number}")
        writes.create_checks(server, range(1, 201))
    settle(clock)


@pytest.mark.parametrize("stored", [0, 8])
def test_a_late_tick_leaves_what_does_not_fit_to_the_next(clock, many_checks, stored):
    since_ms = now_ms() + 8000
    soonest = list(Schedule.objects.order_by("next_slot_ms").values_list("pk", flat=True)[:stored])
    Schedule.objects.filter(pk__in=soonest).update(next_slot_ms=F("next_slot_ms"))
    late = claim(clock, 115, after=6.5)
    assert 100 <= len(late) < 115
    assert Schedule.objects.following().count() == Schedule.objects.count()

    claims = late + claim(clock, 115, after=3.5)
    ids = Schedule.objects.values_list("pk", flat=True)
    slots = [(next_slot_ms(pk, 60, since_ms - 1), pk, 60) for pk in ids]
    assert claims == sorted(each for each in slots if each[0] < now_ms() + 8000)


@pytest.mark.parametrize(
    ("limit", "after"), [(95, 5), (115, 8.5)], ids=["too many checks", "too late"]
)
def test_teams_take_turns_if_waiting_for_the_next_tick_is_no_help(clock, many_checks, limit, after):
    assert len(claim(clock, limit, after)) == limit
    assert Schedule.objects.following().count() < Schedule.objects.count()


def test_what_a_late_tick_leaves_still_counts_against_the_lane(clock, many_checks, monkeypatch):
    monkeypatch.setattr(dispatch, "MAX_BATCH_SIZE", 115)
    for seconds in (6.5, 3.5):
        clock.shift(seconds)
        dispatch.tick(MINUTELY.queue)
    second = Batch.objects.latest("pk")
    assert second.backlog_before_ms <= min(due_ms for _, due_ms in second.entries)
    assert not Throttle.objects.exists()


@pytest.mark.parametrize("limit", [OVERFULL, CALM])
def test_another_lane_takes_all_that_it_can(clock, checks, limit):
    settle(clock)
    assert len(claim(clock, limit, after=200)) == limit
    assert Schedule.objects.overdue(now_ms() - 60_000).count() == len(checks) - limit


def test_a_busy_lane_still_catches_up_on_a_longer_interval(clock, checks):
    [seldom] = writes.create_checks(checks[0].server, [999], interval=1800)
    settle(clock)
    assert seldom.pk in {each.check_id for each in claim(clock, BUSY, after=2000)}


def test_a_busy_lane_still_takes_a_few_that_were_handed_back(clock, checks):
    settle(clock)
    slot_ms, pk = min((next_slot_ms(c.pk, 60, now_ms() - 30_000), c.pk) for c in checks)
    Schedule.objects.filter(pk=pk).update(next_slot_ms=slot_ms)
    assert (slot_ms, pk, 60) in claim(clock, 2 * BUSY)


def test_a_team_that_is_short_of_sockets_keeps_its_backlog(clock, team, checks):
    clock.shift(200)
    throttles.note(MINUTELY.queue, [(team.pk, Limit.SOCKETS)])
    assert len(claim(clock, BUSY)) == BUSY
    assert Schedule.objects.overdue(now_ms() - 60_000).count() == len(checks) - BUSY


@pytest.mark.parametrize(
    ("size", "limit", "handed_back"),
    [
        (13_000, Limit.TIME, [10, 60, 300]),
        (14_000, Limit.TIME, [300]),
        (14_000, Limit.SOCKETS, [10, 60, 300]),
    ],
)
def test_a_large_batch_hands_back_only_what_cannot_wait(clock, add_check, size, limit, handed_back):
    checks = [add_check(interval, interval=interval) for interval in (10, 60, 300)]
    slots = {check.pk: next_slot_ms(check.pk, check.interval, now_ms()) for check in checks}
    for check in checks:
        claimed = {"next_slot_ms": slots[check.pk] + check.interval * 1000, "extra_due_ms": None}
        Schedule.objects.filter(pk=check.pk).update(**claimed)
    confirmation = (checks[1].pk, slots[checks[1].pk] - 1234)
    probes = sql.load_probes([*slots.items(), confirmation])

    closing = writer.BatchWriter(Batch.objects.create(size=size, created_ms=0, sent_ms=0))
    closing.take(Report([], {}, [(probe, limit) for probe, _ in probes]))
    closing.close(len(probes), 0)

    schedules = Schedule.objects.order_by("interval")
    assert [
        each.interval for each in schedules if each.next_slot_ms == slots[each.pk]
    ] == handed_back
    assert schedules.get(interval=60).extra_due_ms == confirmation[1]


def test_a_writer_that_is_behind_leaves_no_check_out_for_good(checks, monkeypatch):
    monkeypatch.setattr(writer, "_MAX_RESULTS_PER_WRITE", 1)
    stored, record = [], writer.record
    monkeypatch.setattr(
        writer, "record", lambda own, *more: stored.extend(own) or record(own, *more)
    )
    results = [
        result(
            OPEN,
            check_id=check.pk,
            team_id=check.server.team_id,
            due_ms=now_ms(),
            last_due_ms=now_ms() + 5000 - minutes * 60_000,
        )
        for check, minutes in zip(checks, (2, 3, 1, 4), strict=False)
    ]
    writer.BatchWriter(dispatch.dispatch_for(checks[0])).take(Report(results, {}))
    assert stored == results[::-1]
    assert CheckState.objects.filter(observed="open").count() == 4


def test_a_slow_tick_calls_no_batch_silent(clock, checks, monkeypatch):
    dispatch.dispatch_for(checks[0])
    Batch.objects.update(state=Batch.State.RUNNING, started_ms=now_ms())
    monkeypatch.setattr(dispatch, "claim_due", lambda *_: clock.shift(25) or Claimed([], 0))
    counts = []
    for _ in range(3):
        dispatch.tick(MINUTELY.queue)
        counts.append(Batch.objects.get().silent_ticks)
    assert counts == [0, 0, 1]  # Until its lease has run out.
