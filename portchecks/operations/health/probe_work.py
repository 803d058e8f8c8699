"""A probe lane's work, from the schedule and from its batches."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from operator import attrgetter

from django.db.models import Count, Min, QuerySet

from monitoring.formatting import counted, span
from monitoring.lanes import Lane
from monitoring.lateness import percentile
from monitoring.observations import Reason
from portchecks.accounts.models import Team
from portchecks.inventory.models import Schedule, SlotCursor
from portchecks.operations.health.facts import RATE_SECONDS, RECENT_SECONDS, ThrottledTeam, Work
from portchecks.operations.health.overload import overloaded
from portchecks.polling import NOW_MS, any_rows
from portchecks.probing import sql
from portchecks.probing.claims import with_extras
from portchecks.probing.dispatch import intervals_on
from portchecks.probing.models import Batch, LaneTick, Throttle
from portchecks.probing.remote.assigning import remote_checks

_LATE_BATCHES = 3
# A prober's fault is probed again within a minute, so one that lasts is always this fresh.
_FAULT_SECONDS = 75


def read_probe_work(lane: Lane, now: int) -> Work:
    intervals = intervals_on(lane.queue)
    schedules = Schedule.objects.filter(interval__in=intervals)
    groups = list(schedules.values("interval").annotate(checks=Count("*")))
    batches = Batch.objects.filter(queue=lane.queue).defer("entries")
    unfinished = list(batches.unfinished())
    unstarted = [batch for batch in unfinished if batch.state == Batch.State.WAITING]
    recent = list(
        batches.filter(finished_ms__range=(now - RECENT_SECONDS * 1000, now)).order_by(
            "-finished_ms"
        )
    )
    in_rate = _within(recent, now, RATE_SECONDS)
    probes = sum(batch.probes for batch in in_rate)
    between_slots = sum(batch.extras for batch in in_rate)
    unclaimed, unclaimed_since = _unclaimed(lane, now)
    since = [unclaimed_since, *(batch.created_ms for batch in unstarted)]
    extras = 0
    if any_rows(with_extras, *intervals):
        extras = with_extras(*intervals).filter(extra_due_ms__lt=now).count()
    lately, throttled = _within(recent, now, _FAULT_SECONDS), _throttled_teams(lane)
    lateness = _lateness(recent)
    arrivals = sum(g["checks"] / g["interval"] for g in groups) - _agents_rate(lane)
    return Work(
        waiting=unclaimed + extras + sum(batch.size for batch in unstarted),
        scheduled=sum(group["checks"] for group in groups) - unclaimed,
        running=sum(batch.size for batch in unfinished if batch.state == Batch.State.RUNNING),
        oldest_wait_seconds=round((now - min(now, *since)) / 1000, 1),
        arrivals_per_second=round(max(0, arrivals) + between_slots / RATE_SECONDS, 2),
        completions_per_second=round(probes / RATE_SECONDS, 2),
        lateness_p50_ms=percentile(lateness, 0.5),
        lateness_p99_ms=percentile(lateness, 0.99),
        missed=sum(batch.missed for batch in recent),
        troubles=[
            *_late(lane, in_rate),
            *_given_up(recent),
            *_prober_faults(lately),
            *_resolver_down(lately),
        ],
        contained_troubles=[
            *_no_network(lately),
            *_too_busy(lately),
            *overloaded(lane, throttled, recent, now),
        ],
        throttled_teams=throttled,
        overdue_slots=unclaimed,
    )


def _unclaimed(lane: Lane, now: int) -> tuple[int, int]:
    """How many slots have passed unclaimed, and since when the lane has owed the first."""
    intervals = intervals_on(lane.queue)
    if not (sql.count_stored_slots(intervals, now, 1) or any_rows(_cursors_behind, NOW_MS)):
        return 0, now
    overdue = Schedule.objects.filter(interval__in=intervals).overdue(now)
    found = overdue.aggregate(count=Count("*"), first=Min("next_slot_ms"))
    # What a tick has passed over waits for its own team.
    ticks = LaneTick.objects.filter(queue=lane.queue)
    claimed_until = ticks.values_list("claimed_until_ms", flat=True).first() or 0
    return found["count"], max(found["first"] or now, claimed_until)


def _cursors_behind(now: int) -> QuerySet[SlotCursor]:
    return SlotCursor.objects.filter(until_ms__lt=now)


def _agents_rate(lane: Lane) -> float:
    """The slots a second that the lane schedules and its workers do not probe."""
    if not any_rows(remote_checks):
        return 0
    running = remote_checks().filter(interval__in=intervals_on(lane.queue), paused=False)
    return sum(
        n / interval for interval, n in running.values_list("interval").annotate(n=Count("*"))
    )


def _within(batches: Sequence[Batch], now: int, seconds: int) -> list[Batch]:
    return [batch for batch in batches if (batch.finished_ms or 0) >= now - seconds * 1000]


def _lateness(batches: Sequence[Batch]) -> Counter[int]:
    counts: Counter[int] = Counter()
    for batch in batches:
        counts.update({int(bound): slots for bound, slots in batch.lateness.items()})
    return counts


def _late(lane: Lane, batches: Sequence[Batch]) -> Iterator[str]:
    latest = [batch for batch in batches if batch.lateness][:_LATE_BATCHES]
    p99s = [percentile(_lateness([batch]), 0.99) or 0 for batch in latest]
    # A quarter of the patience, since a lane that is this late is about to fall behind.
    if len(p99s) == _LATE_BATCHES and min(p99s) >= lane.patience * 250:
        missed = sum(batch.missed for batch in batches)
        yield (
            f"Running late: the p99 of lateness has reached {span(min(*p99s, 60_000) / 1000)},"
            f" and {missed:,} slots were missed in the last minute."
        )


def _given_up(batches: Sequence[Batch]) -> Iterator[str]:
    if lost := [batch for batch in batches if batch.state == Batch.State.GIVEN_UP]:
        yield f"Gave up on {lost[0]}, which did not finish in {lost[0].attempts} attempts."


def _prober_faults(batches: Sequence[Batch]) -> Iterator[str]:
    faults: Counter[str] = sum((Counter(batch.faults) for batch in batches), Counter())
    if starved := faults[Reason.NO_SOCKETS]:
        yield f"Out of sockets: {starved:,} probes got no descriptor or local port."
    if unvouched := faults[Reason.CUT_OFF]:
        yield f"Cut off: no canary answers, so {unvouched:,} results were taken as unknown."


def _no_network(batches: Sequence[Batch]) -> Iterator[str]:
    # One address without a route is that address's matter. Nearly all of them is this machine's.
    reasons = (Reason.NO_ROUTE, Reason.PROBER_ERROR)
    cut_off = sum(batch.faults.get(reason, 0) for batch in batches for reason in reasons)
    if cut_off and cut_off >= 0.9 * sum(batch.probes for batch in batches):
        yield f"No network: {cut_off:,} probes could not leave this machine."


def _too_busy(batches: Sequence[Batch]) -> Iterator[str]:
    # A few are one team's costly targets, and their own pages say so.
    unfinished = sum(batch.faults.get(Reason.TOO_BUSY, 0) for batch in batches)
    if unfinished and unfinished >= 0.1 * sum(batch.probes for batch in batches):
        yield f"Too busy: {unfinished:,} dialogues with services could not be finished in time."


def _resolver_down(batches: Sequence[Batch]) -> Iterator[str]:
    with_lookups = (batch for batch in batches if batch.lookups)
    if failed := sum(
        b.failed_lookups for b in takewhile(attrgetter("failed_lookups"), with_lookups)
    ):
        yield (
            f"The name servers are failing: {counted(failed, 'probe')} got no address, and test "
            "lookups in other zones fail too."
        )


def _throttled_teams(lane: Lane) -> list[ThrottledTeam]:
    if not any_rows(Throttle.objects.current, NOW_MS):
        return []
    throttles = list(Throttle.objects.current().filter(queue=lane.queue).order_by("since_ms"))
    teams = Team.objects.only("slug").in_bulk([each.team_id for each in throttles])
    return [
        ThrottledTeam(teams[each.team_id].slug, each.limit, (each.at_ms - each.since_ms) // 1000)
        for each in throttles
        if each.team_id in teams
    ]
