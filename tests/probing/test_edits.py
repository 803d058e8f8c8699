"""Only a result turns anything green."""

import pytest

from monitoring.clock import now_ms
from portchecks.inventory import writes
from portchecks.inventory.models import Check
from portchecks.probing.punctuality import team_punctuality
from portchecks.probing.timeline import PERIODS, timeline

EDITS = [{"interval": 10}, {"interval": 86_400}, {"timeout": 2}, {"confirmations": 1}]


def status():
    return Check.objects.with_status().get().status


def minutes(kind):
    spans = timeline(Check.objects.get(), PERIODS["day"]).spans
    return sum(span.end_ms - span.start_ms for span in spans if span.kind == kind) / 60_000


@pytest.fixture
def check(clock, add_check, listener, pass_time):
    check = add_check(listener.port)
    pass_time(120)
    clock.shift(3)  # To the time of the last batch, so that no result lies in the future.
    assert status() == "ok"
    return check


@pytest.mark.parametrize("edit", EDITS)
def test_a_stale_check_stays_stale_and_keeps_its_gap(
    check, clock, team, pass_time, django_capture_on_commit_callbacks, edit
):
    clock.shift(20 * 60)
    with django_capture_on_commit_callbacks(execute=True):
        writes.update_check(check, **edit)
    assert status() == "stale"
    assert team_punctuality(team, 24).missed in (19, 20)

    pass_time(20)
    assert status() == "ok"
    assert 18.5 <= minutes("missed") <= 20.5
    assert minutes("ok") < 4


def test_pausing_a_stale_check_keeps_its_gap(check, clock):
    clock.shift(20 * 60)
    writes.update_check(check, timeout=2)
    writes.set_paused(Check.objects.all(), True)
    clock.shift(3600)
    assert 18.5 <= minutes("missed") <= 20.5
    assert minutes("ok") < 4


@pytest.mark.parametrize("edit", EDITS)
def test_editing_does_not_keep_a_check_green(check, clock, state, edit):
    fresh_until = state(check).fresh_until_ms
    while now_ms() <= fresh_until:
        writes.update_check(check, **edit)
        writes.update_check(check, interval=300, timeout=5, confirmations=3)
        clock.shift(10)
    assert status() == "stale"


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_does_not_make_a_probed_check_stale(check, pass_time, edit):
    writes.update_check(check, **edit)
    for _ in range(30):
        pass_time(5)
        assert status() == "ok"
