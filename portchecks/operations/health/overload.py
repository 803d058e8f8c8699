"""One team beyond its share is that team's matter. Most of them means too small a lane."""

from collections.abc import Collection, Iterator, Sequence

from django.db.models import Exists, OuterRef

from monitoring.lanes import Lane
from monitoring.shares import Limit
from portchecks.accounts.models import Team
from portchecks.inventory.models import Schedule
from portchecks.operations.health.facts import ThrottledTeam
from portchecks.probing.dispatch import intervals_on
from portchecks.probing.models import Batch, Throttle

# A team that is held back for less than this is working off a burst.
_LASTING_SECONDS = 30
_MINUTE_MS = 60_000
# What one stop has cost is counted within a round, which as a rule spans two of these.
_MINUTES_WITH_MISSES = 3
# A slot that is left out is counted a minute later, with its check's next result.
_SHORT_LATELY_MS = 2 * _MINUTE_MS


def overloaded(
    lane: Lane, throttled: Sequence[ThrottledTeam], finished: Sequence[Batch], now: int
) -> Iterator[str]:
    """A lane at its limit keeps up for a while, and leaves slots out in between."""
    lasting = {
        each.team
        for each in throttled
        if each.seconds >= _LASTING_SECONDS and each.limit in (Limit.TIME, Limit.SOCKETS)
    }
    missed = _missed_by_minute(finished, now)
    if whom := _as_majority(lane, lasting):
        yield f"Overloaded: it cannot keep up with {whom}."
    elif all(missed) and (whom := _as_majority(lane, _short_lately(lane, now))):
        yield (
            f"Overloaded: it has lately fallen behind with {whom}, and has counted missed slots in "
            f"each of the last {len(missed)} minutes, {sum(missed):,} in all."
        )


def _missed_by_minute(finished: Sequence[Batch], now: int) -> list[int]:
    return [
        sum(b.missed for b in finished if (now - (b.finished_ms or 0)) // _MINUTE_MS == age)
        for age in range(_MINUTES_WITH_MISSES)
    ]


def _short_lately(lane: Lane, now: int) -> list[str]:
    """Of time, since a team's silent ports can leave it short of sockets on any lane."""
    spells = Throttle.objects.filter(
        queue=lane.queue, limit=Limit.TIME, at_ms__range=(now - _SHORT_LATELY_MS, now)
    )
    return list(Team.objects.filter(pk__in=spells.values("team_id")).values_list("slug", flat=True))


def _as_majority(lane: Lane, slugs: Collection[str]) -> str:
    """Words for those that still have checks on the lane, if they are most of its teams."""
    if not slugs:
        return ""
    on_lane = Schedule.objects.filter(
        interval__in=intervals_on(lane.queue), port_check__server__team=OuterRef("pk")
    )
    teams = set(Team.objects.filter(Exists(on_lane)).values_list("slug", flat=True))
    affected, total = len(teams.intersection(slugs)), len(teams)
    if 2 * affected <= total:
        return ""
    return f"{affected:,} of its {total:,} teams" if total > 1 else "its only team"
