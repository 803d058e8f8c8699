"""Takes what falls due off the schedule, so that nobody else takes it too."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from django.db.models import F, Window
from django.db.models.functions import RowNumber

from monitoring.lanes import LOOKAHEAD_SECONDS, TICK_SECONDS
from monitoring.slots import STEP_MS
from portchecks import bulk
from portchecks.inventory.models import Schedule, SlotCursor
from portchecks.inventory.models.schedule import ScheduleQuerySet
from portchecks.polling import any_rows
from portchecks.probing import backlog, sql
from portchecks.probing.sql import Claim

# However many are asked for at once, probes between slots start at this pace.
EXTRAS_PER_SECOND = 1000
# The most of a tick that one team gets, if teams share a lane whose regular slots do not fit.
CAPPED_SHARE = 0.5
# Two probes of one check that would be closer than this become one.
_TOO_CLOSE_MS = 2000
# A locked follower cannot leave its cursor to wait for its turn, so it is claimed out of turn.
# Whatever locks more than this is an edit or a "check now", which has them probed anyway.
_MOST_LOCKED = 2000
_LOOKAHEAD_MS = LOOKAHEAD_SECONDS * 1000
_TICK_MS = TICK_SECONDS * 1000
# Leaves the next tick's batch a second to reach a process.
_SHORTEST_LOOKAHEAD_MS = _TICK_MS + 1000


class Claimed(NamedTuple):
    claims: list[Claim]
    # Slots from here on are the next tick's.
    horizon_ms: int
    # Whether slots may have been left for want of room, in the tick or in their team's share.
    met_limit: bool = False


def claim_due(intervals: Sequence[int], now_ms: int, limit: int) -> Claimed:
    """Up to `limit` regular slots, and a tick's worth of extra probes."""
    slots, horizon_ms, met_limit = _claim_slots(intervals, now_ms, limit)
    extras = _claim_extras(intervals, now_ms)
    if extras:
        slot_of = {claim.check_id: max(claim.due_ms, now_ms) for claim in slots}
        extras = [
            extra
            for extra in extras
            if abs(slot_of.get(extra.check_id, 0) - extra.due_ms) > _TOO_CLOSE_MS
        ]
    return Claimed(sorted(slots + extras), horizon_ms, met_limit)


def _claim_slots(intervals: Sequence[int], now_ms: int, limit: int) -> Claimed:
    cursors = dict(SlotCursor.objects.filter(pk__in=intervals).values_list("pk", "until_ms"))
    horizon_ms = now_ms + _LOOKAHEAD_MS
    # Another host's clock may be a little ahead, and what it claimed stays claimed.
    horizon_ms = max(
        [horizon_ms, *(c for c in cursors.values() if c <= horizon_ms + _TOO_CLOSE_MS)]
    )
    if backlog.is_beyond_catching_up(intervals, cursors, now_ms, limit):
        cursors |= backlog.skip(intervals, cursors, now_ms)
    for interval, until_ms in cursors.items():
        if not 0 <= horizon_ms - until_ms <= interval * 1000:  # After a stop, or a clock's step.
            _store_slots(Schedule.objects.filter(interval=interval))
            # For the locked ones, which still follow.
            cursors[interval] = now_ms if until_ms > horizon_ms else horizon_ms - interval * 1000
    # Before the stored slots, whose claim makes followers of them.
    followers = sql.follow_cursors(cursors, horizon_ms)
    _rewind_slots(intervals, now_ms)
    stored = sql.count_stored_slots(intervals, horizon_ms, at_most=limit + 1)
    if nearer_ms := _horizon_that_fits(followers, limit - stored, cursors, now_ms):
        horizon_ms, followers = nearer_ms, [each for each in followers if each.due_ms < nearer_ms]
    if by_turns := len(followers) + stored > limit:
        _store_slots(Schedule.objects.filter(pk__in=bulk.among([c.check_id for c in followers])))
        followers = sql.follow_cursors(cursors, horizon_ms)[:_MOST_LOCKED]
    columns = ("interval", "until_ms")
    bulk.insert(SlotCursor, columns, [(i, horizon_ms) for i in intervals], or_update=["until_ms"])
    if not (stored or by_turns):
        return Claimed(followers, horizon_ms)
    if by_turns:
        ids, met_limit = _lock_by_turns(intervals, horizon_ms, limit)
    else:
        ids, met_limit = sql.lock_slots(intervals, horizon_ms, limit - len(followers)), False
    # While teams take turns, a check that joined its cursor would only have to leave it again.
    others = sql.claim_slots(ids, now_ms + _TOO_CLOSE_MS, horizon_ms, may_follow=not by_turns)
    # A follower that was edited between the two statements is in both.
    return Claimed(list({*followers, *others}), horizon_ms, met_limit)


def _horizon_that_fits(
    followers: Sequence[Claim], room: int, cursors: Mapping[int, int], now_ms: int
) -> int | None:
    """A tick that comes late finds more than its own seconds, and may leave those to the next.

    Taking turns would write every row, and on a busy lane make the next tick late as well.
    """
    if not 0 < room <= len(followers):
        return None
    # Short of `room`, since a batch that is full gets no fork.
    horizon_ms = sorted(each.due_ms for each in followers)[room - 1]
    nearest_ms = max(max(cursors.values()) + _TICK_MS, now_ms + _SHORTEST_LOOKAHEAD_MS)
    return horizon_ms if horizon_ms >= nearest_ms else None


def _lock_by_turns(intervals: Sequence[int], horizon_ms: int, limit: int) -> tuple[list[int], bool]:
    """The ids of the checks to claim, and whether they fill the tick or a team has more."""
    most, by_team = _most_turns(intervals, limit), defaultdict(list)
    for check_id, team_id in sql.lock_slots_by_turns(intervals, horizon_ms, limit):
        by_team[team_id].append(check_id)
    ids = [check_id for own in by_team.values() for check_id in own[:most]]
    return ids, len(ids) == limit or any(len(own) > most for own in by_team.values())


def _most_turns(intervals: Sequence[int], limit: int) -> int:
    """How many slots one team may have.

    A team that is capped is late in any case. With the rest of the tick it would fill the cores,
    and the next batch would start late for every team.
    """
    is_capped = backlog.regular_slots(intervals) > limit and _is_shared(intervals)
    return math.ceil(limit * CAPPED_SHARE) if is_capped else limit


def _is_shared(intervals: Sequence[int]) -> bool:
    on_lane = Schedule.objects.filter(interval__in=intervals)
    any_team = on_lane.values_list("port_check__server__team", flat=True).first()
    return any_team is not None and on_lane.exclude(port_check__server__team=any_team).exists()


def _store_slots(schedules: ScheduleQuerySet) -> None:
    """Take the unlocked ones off their cursor, which can then move on without them."""
    schedules.following().unlocked().update(next_slot_ms=F("next_slot_ms"))


def with_extras(*intervals: int) -> ScheduleQuerySet:
    return Schedule.objects.filter(interval__in=intervals, extra_due_ms__isnull=False)


def _claim_extras(intervals: Sequence[int], now_ms: int) -> list[Claim]:
    if not any_rows(with_extras, *intervals):
        return []
    extras = with_extras(*intervals)
    # A clock that was set back leaves them too far ahead.
    extras.filter(extra_due_ms__gt=now_ms + 70_000).unlocked().update(extra_due_ms=now_ms)
    due = extras.filter(extra_due_ms__lt=now_ms + _LOOKAHEAD_MS)
    # Teams take turns, so one team's mass outage cannot delay another's confirmations.
    turn = Window(RowNumber(), partition_by="port_check__server__team", order_by="extra_due_ms")
    ids = list(
        due.annotate(turn=turn)
        .order_by("turn")
        .values_list("pk", flat=True)[: EXTRAS_PER_SECOND * TICK_SECONDS]
    )
    if not ids:
        return []
    unlocked = due.filter(pk__in=ids).select_for_update(skip_locked=True, no_key=True)
    rows = {row[0]: row for row in unlocked.values_list("pk", "extra_due_ms", "interval")}
    Schedule.objects.filter(pk__in=rows).update(extra_due_ms=None)
    per_step = EXTRAS_PER_SECOND * STEP_MS // 1000
    return [
        Claim(max(due_ms or 0, now_ms + place // per_step * STEP_MS), check_id, interval)
        for place, (check_id, due_ms, interval) in enumerate(rows[pk] for pk in ids if pk in rows)
    ]


def _rewind_slots(intervals: Sequence[int], now_ms: int) -> None:
    """A clock that was set back leaves slots too far ahead. Pull them back, on their grid."""
    for interval, slot_ms in sql.latest_stored_slots(intervals).items():
        interval_ms = interval * 1000
        if slot_ms > (latest_ms := now_ms + _LOOKAHEAD_MS + interval_ms + _TOO_CLOSE_MS):
            ahead = Schedule.objects.filter(interval=interval, next_slot_ms__stored__gt=latest_ms)
            ahead.unlocked().update(
                next_slot_ms=now_ms + (F("next_slot_ms") - now_ms) % interval_ms
            )
