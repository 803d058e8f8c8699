"""Notes which teams their own share holds back, for their pages and the operator's."""

from collections.abc import Collection, Sequence

from django.db.models import QuerySet

from monitoring.clock import now_ms
from monitoring.lateness import ON_TIME_MS
from monitoring.shares import Limit
from portchecks import bulk
from portchecks.inventory.models import Schedule
from portchecks.polling import any_rows
from portchecks.probing import claims, sql
from portchecks.probing.models import Throttle

# An extra probe waits for the next tick in any case, and for its place in that tick's pace.
_EXTRAS_LATE_AFTER_MS = 5000


def note(queue: str, held: Collection[tuple[int, Limit]]) -> None:
    """Each is a team's id, and what held it back just now."""
    if not held:
        return
    now, current = now_ms(), Throttle.objects.current().filter(queue=queue)
    since = {(each.team_id, each.limit): each.since_ms for each in current}
    bulk.insert(
        Throttle,
        ("team_id", "queue", "limit", "since_ms", "at_ms"),
        [(team, queue, limit.value, since.get((team, limit), now), now) for team, limit in held],
        or_update=("since_ms", "at_ms"),
    )


def note_unclaimed(queue: str, intervals: Sequence[int], tick_ms: int, *, met_limit: bool) -> None:
    """What a tick leaves behind is beyond its team's turn, or locked by its team's edit."""
    late_ms = tick_ms - ON_TIME_MS
    if not (
        sql.count_stored_slots(intervals, late_ms, 1) or any_rows(claims.with_extras, *intervals)
    ):
        return
    schedules = Schedule.objects.filter(interval__in=intervals)
    with_slots = _teams(schedules.filter(next_slot_ms__stored__lt=late_ms))
    with_extras = _teams(schedules.filter(extra_due_ms__lt=tick_ms - _EXTRAS_LATE_AFTER_MS))
    if with_slots and not met_limit:
        # Or a batch has handed it back since the tick, and has said why.
        explained = Throttle.objects.current().filter(queue=queue).exclude(limit=Limit.EDIT)
        with_slots -= set(explained.values_list("team_id", flat=True))
    slot_limit = Limit.TIME if met_limit else Limit.EDIT
    held = [(team, slot_limit) for team in with_slots]
    note(queue, held + [(team, Limit.EXTRAS) for team in with_extras - with_slots])


def _teams(schedules: QuerySet[Schedule]) -> set[int]:
    if not schedules.exists():  # As a rule. Planning the join would cost more than this.
        return set()
    return set(schedules.values_list("port_check__server__team", flat=True).distinct())
