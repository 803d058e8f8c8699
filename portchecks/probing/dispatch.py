"""Turns due checks into batches, and wakes a worker on the lane that `queue_for` names."""

import logging
import math
from collections.abc import Sequence

from celery import current_app
from django.db import transaction
from django.db.models import F, QuerySet

from monitoring.clock import now_ms
from monitoring.intervals import INTERVALS
from monitoring.lanes import LANES, TICK_SECONDS, batches_per_tick, queue_for
from portchecks.inventory.models import DEFAULT_LOCATION, Check
from portchecks.polling import any_rows
from portchecks.probing import sql, throttles
from portchecks.probing.claims import claim_due
from portchecks.probing.models import Batch, LaneTick
from portchecks.probing.remote.assigning import assign
from portchecks.probing.remote.storing import close_overdue
from portchecks.probing.remote.voting import Poll
from portchecks.probing.scheduling import request_probes
from portchecks.probing.sql import Claim

logger = logging.getLogger(__name__)

# The regular slots that one process takes from one tick.
MAX_BATCH_SIZE = 40_000
# With more than this and processes to spare, a tick makes several batches.
_SPLIT_ABOVE = 15_000
# Bounds the queue. What cannot be claimed stays on the schedule, and turns late there.
MAX_WAITING_BATCHES = 6
MAX_ATTEMPTS = 3
# Counted in ticks, so that neither a database outage nor a clock step reads as a dead process.
MAX_SILENT_TICKS = 3
# A second beat would otherwise halve each batch, and so double the processes that a lane needs.
_MIN_TICK_GAP_MS = TICK_SECONDS * 1000 // 2 + 100


def tick(queue: str, processes: int = 0) -> None:
    """Claim what falls due on this lane in the next few seconds, as much as `processes` can do."""
    with transaction.atomic():
        sql.release_locks_if_frozen()
        last = LaneTick.objects.select_for_update().get_or_create(queue=queue)[0]
        now = now_ms()
        if abs(now - last.at_ms) < _MIN_TICK_GAP_MS:
            return
        running, stalled = _sort_unfinished(queue, now)
        room = min(MAX_WAITING_BATCHES - _revive(stalled, now), batches_per_tick(processes))
        intervals, met_limit = intervals_on(queue), False
        if room > 0 and intervals:
            claims, horizon_ms, met_limit = claim_due(intervals, now, room * MAX_BATCH_SIZE)
            own = assign(claims, queue, now)
            count = min(room, math.ceil(len(own) / _SPLIT_ABOVE))
            # Dealt like cards, so that each batch spans the whole window at a share of the rate.
            for first in range(count):
                _create_batch(own[first::count], now, backlog_before_ms=last.claimed_until_ms)
            last.claimed_until_ms = horizon_ms
        # Last, since a batch that shows life waits for this lock, and stores nothing meanwhile.
        _count_silent_tick(running, now)
        last.at_ms, last.took_ms = now, max(0, now_ms() - now)
        last.save()
    if room > 0 and intervals:
        throttles.note_unclaimed(queue, intervals, now, met_limit=met_limit)
    close_overdue(intervals)


def intervals_on(queue: str) -> list[int]:
    return [interval for interval in INTERVALS if queue_for(Check(interval=interval)) == queue]


def dispatch_for(check: Check) -> Batch:
    """Probe one check at once, on its own lane. Its regular slots stay.

    If agents take part, it goes with the next tick, and the batch is empty.
    """
    now = now_ms()
    if _involves_agents(check):
        request_probes(Check.objects.filter(pk=check.pk))
        done = {"state": Batch.State.DONE, "created_ms": now, "sent_ms": now, "finished_ms": now}
        return Batch.objects.create(queue=queue_for(check), size=0, on_demand=True, **done)
    return _create_batch([Claim(now, check.pk, check.interval)], now, on_demand=True)


def _involves_agents(check: Check) -> bool:
    return check.location != DEFAULT_LOCATION or bool(Poll.of_workers())


@transaction.atomic
def check_now(checks: QuerySet[Check]) -> int:
    """Probe the unpaused ones within seconds. Returns how many there are.

    A lane spares one process for single checks. The rest ride with the next tick, so that no
    amount of clicking can take processes from the regular slots.
    """
    match list(checks.filter(paused=False)[:2]):
        case [check] if not _involves_agents(check):
            queue = queue_for(check)
            under_way = _unfinished(queue).filter(on_demand=True)
            # Not the lock that ticks take: a request may hold it for as long as it likes.
            if sql.try_lock(f"check now on {queue}") and not under_way.exists():
                dispatch_for(check)
                return 1
    return request_probes(checks)


def _create_batch(claims: Sequence[Claim], now: int, **fields: object) -> Batch:
    batch = Batch.objects.create(
        queue=queue_for(claims[0]),
        entries=[(claim.check_id, claim.due_ms) for claim in claims],
        size=len(claims),
        created_ms=now,
        sent_ms=now,
        **fields,
    )
    wake_worker(batch)
    return batch


def wake_worker(batch: Batch) -> None:
    def send() -> None:
        current_app.send_task("probing.run_batch", [batch.pk], queue=batch.queue)

    # If the broker is away, the row waits and a later tick sends it again.
    transaction.on_commit(send, robust=True)


def _unfinished(queue: str) -> QuerySet[Batch]:
    return Batch.objects.unfinished().filter(queue=queue)


def _sort_unfinished(queue: str, now: int) -> tuple[list[Batch], list[Batch]]:
    """The batches that a process is running, and those that none is."""
    running: list[Batch] = []
    stalled: list[Batch] = []
    if any_rows(_unfinished, queue):
        for batch in _unfinished(queue).defer("entries"):
            (running if _is_running(batch, now) else stalled).append(batch)
    return running, stalled


def _unlocked(batches: list[Batch]) -> QuerySet[Batch]:
    ids = [batch.pk for batch in batches]
    return Batch.objects.unfinished().filter(pk__in=ids).select_for_update(skip_locked=True)


def _count_silent_tick(batches: list[Batch], tick_ms: int) -> None:
    if now_ms() - tick_ms >= _MIN_TICK_GAP_MS:
        # The next tick may follow at once, and two counts would leave a batch no time to answer.
        batches = [batch for batch in batches if _is_past_lease(batch, tick_ms)]
    if batches:
        free = _unlocked(batches).filter(state=Batch.State.RUNNING).values("pk")
        Batch.objects.filter(pk__in=free).update(silent_ticks=F("silent_ticks") + 1)


def _revive(batches: list[Batch], now: int) -> int:
    """Resend batches whose message or process was lost. Returns how many are waiting."""
    waiting = 0
    for batch in _unlocked(batches).defer("entries") if batches else ():
        if _is_running(batch, now):
            continue
        if batch.state == Batch.State.RUNNING:
            logger.warning("%s: %s was not finished by %s.", batch.queue, batch, batch.worker)
        if batch.attempts >= MAX_ATTEMPTS:
            logger.error("%s: gave up on %s after %d attempts.", batch.queue, batch, batch.attempts)
            batch.state, batch.finished_ms, batch.entries = Batch.State.GIVEN_UP, now, []
            batch.save()
            continue
        waiting += 1
        # Queues are first in, first out: a message from before this tick was lost on the way.
        if abs(now - batch.sent_ms) >= _MIN_TICK_GAP_MS:
            batch.state, batch.sent_ms = Batch.State.WAITING, now
            batch.save(update_fields=["state", "sent_ms"])
            wake_worker(batch)
    return waiting


def _is_running(batch: Batch, now: int) -> bool:
    return batch.state == Batch.State.RUNNING and not _is_abandoned(batch, now)


def _is_abandoned(batch: Batch, now: int) -> bool:
    """Ticks come seldom on a jammed lane, so past the lease one silent tick is enough."""
    return batch.silent_ticks >= (1 if _is_past_lease(batch, now) else MAX_SILENT_TICKS - 1)


def _is_past_lease(batch: Batch, now: int) -> bool:
    return now - (batch.started_ms or 0) >= LANES[batch.queue].lease * 1000
