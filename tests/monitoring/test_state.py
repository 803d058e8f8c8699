from dataclasses import fields

import pytest

from monitoring.packing import unpack_results
from monitoring.state import CONFIRM_AFTER_MS, State
from tests.support.probes import NO_SOCKETS, NO_SUCH_NAME, OPEN, REFUSED, probe, result

SEEN = {"o": OPEN, "x": REFUSED, "?": NO_SUCH_NAME, "!": NO_SOCKETS}


@pytest.fixture
def state():
    zeros = dict.fromkeys((field.name for field in fields(State)), 0)
    return State(**zeros | {"latest": "pending", "confirmed": "pending", "recent": b""})


def play(state, timeline, **asked):
    """One character for each probe: the verdict's initial where it was newly confirmed."""
    outcomes = [
        state.take(result(SEEN[mark], due_ms=at * 60_000, **asked), at * 60_000, 60)
        for at, mark in enumerate(timeline, start=1)
    ]
    return "".join(each.verdict[0] if each.newly_confirmed else "." for each in outcomes)


@pytest.mark.parametrize(
    ("expected", "timeline", "confirmed"),
    [
        ("open", "oxxxxooo", "o..d...o"),
        ("open", "oxxoxxo", "o......"),
        ("closed", "xoxxx", "o...."),
        ("closed", "xoooxoxxx", "o..d....o"),
        ("open", "xxx", "..d"),
        ("closed", "????", "..u."),
        ("open", "ox?x", "o..d"),
        ("open", "o!!!!!", "o....."),
        ("open", "xxx!!!!", "..d...."),
    ],
)
def test_three_results_in_a_row_confirm(state, expected, timeline, confirmed):
    assert play(state, timeline, expected=expected) == confirmed


def test_a_daily_check_is_confirmed_within_seconds(state):
    outcome = state.take(result(REFUSED, interval=86_400, due_ms=1), 1, 60)
    assert outcome.probe_again_in_ms == CONFIRM_AFTER_MS


def test_a_doubled_or_older_result_is_dropped(state):
    assert state.take(result(OPEN, due_ms=60_000), 60_000, 60)
    assert not state.take(result(REFUSED, due_ms=60_000), 60_001, 60)
    assert not state.take(result(REFUSED, due_ms=30_000), 60_002, 60)
    assert (state.observed, state.probes) == ("open", 1)


def test_results_count_again_after_the_clock_steps_back(state):
    state.take(result(OPEN, due_ms=3_600_000), 3_600_000, 60)
    assert state.take(result(REFUSED, due_ms=60_000), 60_000, 60)


def test_missed_slots_are_counted_and_extra_probes_fill_none(state):
    assert state.fill_slot(probe(due_ms=300_000), 300_000) == 4
    assert state.fill_slot(probe(due_ms=302_000), 302_000) is None
    assert state.fill_slot(probe(due_ms=360_000), 360_000) == 0


def test_only_the_last_results_are_kept_newest_first(state):
    play(state, "o" * 70 + "x")
    assert [each.observed for each in unpack_results(state.recent)] == ["closed"] + ["open"] * 59
