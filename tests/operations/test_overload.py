"""A lane that leaves slots out now and then is too small, unless something else explains it."""

import pytest

from monitoring.clock import now_ms
from monitoring.lanes import HOURLY, MINUTELY
from monitoring.shares import Limit
from portchecks.inventory import writes
from portchecks.inventory.models import Check
from portchecks.operations.health import lane_health
from portchecks.probing import throttles
from portchecks.probing.models import Batch

DELETED_TEAM_ID = 10**9


@pytest.fixture
def teams(clock, team, other_team):
    for each in (team, other_team):
        writes.create_checks(writes.create_server(each, host="127.0.0.1"), [1])
    return [team.pk, other_team.pk]


@pytest.fixture
def troubles_after(clock):
    def read(teams, *, limit=Limit.TIME, lane=MINUTELY, seconds_ago=50, missed=(5, 900, 100)):
        throttles.note(lane.queue, [(team, limit) for team in teams])
        clock.shift(seconds_ago)
        for minutes_ago, count in enumerate(missed):
            at_ms = now_ms() - minutes_ago * 60_000 - 20_000
            times = {"created_ms": at_ms, "sent_ms": at_ms, "finished_ms": at_ms}
            Batch.objects.create(queue=MINUTELY.queue, state="done", size=1, missed=count, **times)
        return lane_health()[0].facts.work.contained_troubles

    return read


def test_it_says_how_many_teams_and_slots(teams, troubles_after):
    assert troubles_after([*teams, DELETED_TEAM_ID]) == [
        "Overloaded: it has lately fallen behind with 2 of its 2 teams, and has counted missed "
        "slots in each of the last 3 minutes, 1,005 in all."
    ]


@pytest.mark.parametrize(
    "otherwise",
    [
        pytest.param({"missed": (5, 900, 0)}, id="one stop"),
        pytest.param({"missed": (0, 900, 100)}, id="recovered"),
        pytest.param({"seconds_ago": 130}, id="short of time long ago"),
        pytest.param({"limit": Limit.SOCKETS}, id="their own silent ports"),
        pytest.param({"lane": HOURLY}, id="another lane"),
    ],
)
def test_other_misses_are_no_overload(teams, troubles_after, otherwise):
    assert troubles_after(teams, **otherwise) == []


def test_one_teams_excess_is_not_the_lanes(teams, troubles_after):
    assert troubles_after(teams[:1]) == []


def test_a_team_that_has_paused_its_checks_no_longer_counts(teams, team, troubles_after):
    writes.set_paused(Check.objects.of(team), True)
    assert troubles_after([team.pk]) == []
