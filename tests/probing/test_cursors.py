"""Checks that are on time follow a cursor, and every slot is still claimed once."""

import random

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from monitoring.clock import now_ms
from monitoring.lanes import ALERTS, MINUTELY
from monitoring.slots import next_slot_ms
from portchecks.inventory import writes
from portchecks.inventory.models import Schedule
from portchecks.operations.health.probe_work import read_probe_work
from portchecks.probing import dispatch, scheduling, sql
from portchecks.probing.claims import claim_due

INTERVALS = dispatch.intervals_on(MINUTELY.queue)


@pytest.fixture
def checks(clock, team):
    server = writes.create_server(team, host="127.0.0.1")
    return [
        check
        for first, interval in ((1, 10), (21, 30), (41, 60))
        for check in writes.create_checks(server, range(first, first + 20), interval=interval)
    ]


def claim(clock, after=5, limit=1000):
    clock.shift(after)
    return claim_due(INTERVALS, now_ms(), limit).claims


def settle(clock):
    for _ in range(13):
        claim(clock)
    assert Schedule.objects.following().count() == Schedule.objects.count()


def next_slots():
    return dict(Schedule.objects.values_list("pk", "next_slot_ms"))


@pytest.mark.parametrize("seed", range(3))
def test_claims_are_those_of_a_slot_kept_for_each_check(clock, checks, seed):
    chance, model = random.Random(seed), next_slots()
    steps = {check.pk: check.interval * 1000 for check in checks}
    for _ in range(120):
        gap = chance.choice([5] * 12 + [2.7, 4.2, 9.9, 12, 31, 200])
        limit = chance.choice([1000] * 8 + [5])
        claims = claim(clock, gap, limit)
        due = {
            pk: slot + max(0, now_ms() + 2000 - slot) // steps[pk] * steps[pk]
            for pk, slot in model.items()
            if slot < now_ms() + 8000
        }
        assert len(claims) == min(limit, len(due))
        assert {(c.check_id, c.due_ms) for c in claims} <= due.items()
        model |= {each.check_id: each.due_ms + steps[each.check_id] for each in claims}
        if claims and not chance.randrange(4):
            [(probe, _)] = sql.load_probes([(claims[0].check_id, claims[0].due_ms)])
            scheduling.hand_back([probe])
            model[probe.check_id] = probe.due_ms
        assert next_slots() == model


def test_a_claim_of_checks_that_are_on_time_writes_none_of_their_rows(clock, checks):
    settle(clock)
    with CaptureQueriesContext(connection) as queries:
        assert claim(clock)
    assert [each for each in queries if "UPDATE inventory_schedule" in each["sql"]] == []
    assert [each for each in queries if 'UPDATE "inventory_schedule"' in each["sql"]] == []


def test_a_check_that_appears_behind_the_cursor_loses_no_slot(clock, checks):
    settle(clock)
    added = writes.create_checks(checks[0].server, range(100, 140))
    slots = {check.pk: next_slot_ms(check.pk, 60, now_ms()) for check in added}
    claimed = {(c.check_id, c.due_ms) for _ in range(12) for c in claim(clock)}
    assert slots.items() <= claimed


def test_a_clock_that_runs_a_little_behind_claims_nothing_again(clock, checks):
    settle(clock)
    before = next_slots()
    assert claim(clock, -1.5) == []
    assert Schedule.objects.following().count() == len(checks)
    assert next_slots() == before


def test_after_a_step_back_of_the_clock_all_are_claimed_within_their_interval(clock, checks):
    settle(clock)
    clock.shift(-86_400)
    claimed = [each for _ in range(12) for each in claim(clock)]
    assert {each.check_id for each in claimed} == {check.pk for check in checks}
    assert len(claimed) == len(set(claimed))


def test_followers_are_overdue_when_no_tick_comes(clock, checks):
    settle(clock)
    assert read_probe_work(MINUTELY, now_ms()).waiting == 0
    clock.shift(30)
    late = [slot for slot in next_slots().values() if slot < now_ms()]
    work = read_probe_work(MINUTELY, now_ms())
    assert work.waiting == len(late) > 20
    assert work.oldest_wait_seconds == round((now_ms() - min(late)) / 1000, 1)


def test_a_tick_on_a_lane_without_intervals_does_nothing(checks):
    before = next_slots()
    dispatch.tick(ALERTS.queue)
    assert next_slots() == before
