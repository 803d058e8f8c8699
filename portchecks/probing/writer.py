"""Gets a batch's results into the database, so that no team's writes hold up another's."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from itertools import chain, zip_longest

from django.db import Error as DatabaseError
from django.db import connection, transaction
from django.db.models import QuerySet

from monitoring.clock import now_ms
from monitoring.pacing import REPORT_SECONDS
from monitoring.probes import Probe, Report, Result
from monitoring.shares import Limit
from monitoring.state import HOUR_MS
from portchecks.probing import backlog, names, scheduling, shutdown, sql, throttles
from portchecks.probing.blocking import apart_if_blocked
from portchecks.probing.dispatch import MAX_BATCH_SIZE, wake_worker
from portchecks.probing.models import Batch, Punctuality
from portchecks.probing.recording import Totals, record
from portchecks.probing.remote.voting import Poll
from portchecks.probing.repeats import record_repeats

logger = logging.getLogger(__name__)

# Bounds how long one transaction holds its locks, and how long a result waits behind others.
_MAX_RESULTS_PER_WRITE = 500
_SHOW_LIFE_SECONDS = 2
_STARVED_AFTER_SLOTS = 3


class BatchWriter:
    """Holds results until the database takes them, and counts them for the batch's row."""

    def __init__(self, batch: Batch) -> None:
        self.taken_over = False
        self.is_failing = False
        self._batch = batch
        self._poll = Poll.of_workers()
        self._totals = Totals()
        self._received = 0
        self._ready: list[Result] = []
        self._locked: list[Result] = []  # An edit holds their rows.
        self._deferred: list[tuple[Probe, Limit | None]] = []
        self._held_back: set[tuple[int, Limit]] = set()
        self._renew_at = self._retry_at = 0.0

    @property
    def unsaved(self) -> int:
        return len(self._ready) + len(self._locked)

    def take(self, report: Report) -> None:
        """Write for up to a second. What is left waits for the next call."""
        self._note(report)
        self._ready += report.results
        if self.is_failing and time.monotonic() < self._retry_at:
            return
        try:
            self._show_life()
            names.remember(report.looked_up)
            self._write_ready()
            if self._locked and time.monotonic() >= self._retry_at:
                self._retry_locked()
            self.is_failing = False
        except DatabaseError as error:
            if not self.is_failing:
                logger.warning("%s: results wait for the database: %s", self._batch, error)
            self.is_failing, self._retry_at = True, time.monotonic() + REPORT_SECONDS
            connection.close_if_unusable_or_obsolete()

    def close(self, probes: int, failed_lookups: int) -> None:
        """End the batch, or leave it for another attempt if some of its `probes` were not made."""
        left = probes - self._received - len(self._deferred)
        if left or self.taken_over or (self.is_failing and self.unsaved):
            left += self.unsaved + len(self._deferred)
            self._close_row(left, failed_lookups)
            return
        self._held_back |= {(result.probe.team_id, Limit.TIME) for result in self._ready}
        self._held_back |= {(result.probe.team_id, Limit.EDIT) for result in self._locked}
        throttles.note(self._batch.queue, self._held_back)
        unprobed = self._to_hand_back()
        blocked = apart_if_blocked(
            {probe.team_id for probe in unprobed},
            lambda teams: scheduling.hand_back([p for p in unprobed if p.team_id in teams]),
        )
        if blocked:
            # An edit schedules the checks that it holds afresh, but not the team's others.
            scheduling.hand_back([p for p in unprobed if p.team_id in blocked], skip_locked=True)
        self._close_row(0, failed_lookups)

    def _to_hand_back(self) -> list[Probe]:
        left = self._deferred + [(result.probe, Limit.TIME) for result in self._ready]
        left += [(result.probe, Limit.EDIT) for result in self._locked]
        is_busy = backlog.is_busy(self._batch.size, MAX_BATCH_SIZE)
        return [
            probe
            for probe, limit in left
            if not (is_busy and limit is Limit.TIME and backlog.can_be_skipped(probe))
        ]

    def _place_when_behind(self, result: Result) -> tuple[bool, bool, int]:
        """Checks that have missed no slot go early, or their next result would cost more too.

        Those that have missed several go before them, so that none is left out for good.
        """
        probe = result.probe
        missed = (self._batch.created_ms - probe.last_due_ms) // (probe.interval * 1000)
        is_starved, has_missed = missed >= _STARVED_AFTER_SLOTS, missed > 0
        return not is_starved, has_missed, probe.last_due_ms

    def _note(self, report: Report) -> None:
        self._received += len(report.results)
        self._deferred += report.deferred
        self._held_back |= {(probe.team_id, limit) for probe, limit in report.deferred if limit}
        self._held_back |= {(r.probe.team_id, r.held_by) for r in report.results if r.held_by}
        # An answer from the hosts file has neither, and says nothing about the name servers.
        asked = [answer for answer in report.looked_up.values() if answer.ttl or answer.problem]
        self._batch.lookups += len(asked)

    def _write_ready(self) -> None:
        until = time.monotonic() + REPORT_SECONDS
        if self._locked:
            # Behind their team's earlier results, so that each write does not meet the lock again.
            blocked = {result.probe.team_id for result in self._locked}
            self._locked += [result for result in self._ready if result.probe.team_id in blocked]
            self._ready = [result for result in self._ready if result.probe.team_id not in blocked]
        if len(self._ready) > _MAX_RESULTS_PER_WRITE:
            self._ready = _by_turns(sorted(self._ready, key=self._place_when_behind))
        while self._ready and time.monotonic() < until:
            self._locked += self._write(self._ready[:_MAX_RESULTS_PER_WRITE])
            del self._ready[:_MAX_RESULTS_PER_WRITE]

    def _retry_locked(self) -> None:
        started, turn = time.monotonic(), _by_turns(self._locked)
        still_locked: list[Result] = []
        while turn and time.monotonic() < started + REPORT_SECONDS:
            still_locked += self._write(turn[:_MAX_RESULTS_PER_WRITE])
            del turn[:_MAX_RESULTS_PER_WRITE]
            self._locked = turn + still_locked
        # Or asking again and again would take the time that other teams' results need.
        took = time.monotonic() - started
        self._retry_at = time.monotonic() + max(REPORT_SECONDS, 3 * took)

    def _write(self, results: list[Result]) -> list[Result]:
        """Returns those that a lock kept out."""
        locked = []
        if not self._poll:
            repeated, results = record_repeats(results, self._batch.backlog_before_ms)
            self._totals.add(repeated)

        def write(teams: Collection[int]) -> None:
            own = [result for result in results if result.probe.team_id in teams]
            totals, skipped = record(own, self._batch.backlog_before_ms, self._poll)
            self._totals.add(totals)
            locked.extend(skipped)

        blocked = apart_if_blocked({result.probe.team_id for result in results}, write)
        self._show_life()
        return locked + [result for result in results if result.probe.team_id in blocked]

    def _show_life(self) -> None:
        if time.monotonic() >= self._renew_at:
            self.taken_over = not self._held().update(silent_ticks=0)
            self._renew_at = time.monotonic() + _SHOW_LIFE_SECONDS

    def _held(self) -> QuerySet[Batch]:
        """The batch's row, unless it has passed to a later attempt."""
        return Batch.objects.unfinished().filter(pk=self._batch.pk, attempts=self._batch.attempts)

    @transaction.atomic
    def _close_row(self, left: int, failed_lookups: int) -> None:
        batch, totals, now = self._batch, self._totals, now_ms()
        sql.add_punctuality(
            [(team, now // HOUR_MS, bucket, n) for (team, bucket), n in totals.slots.items()]
        )
        ending: dict[str, object] = {"state": Batch.State.WAITING}
        if not left:
            ending = {"state": Batch.State.DONE, "finished_ms": now, "entries": []}
        elif shutdown.is_requested():
            ending["attempts"] = batch.attempts - 1
            wake_worker(batch)
        else:
            logger.warning("%s: %s ran out of time with %d left.", batch.queue, batch, left)
        lateness = Counter({str(bucket): n for bucket, n in totals.lane_slots.items()})
        missed = sum(n for (_, bucket), n in totals.slots.items() if bucket == Punctuality.MISSED)
        self._held().update(
            probes=batch.probes + totals.probes,
            extras=batch.extras + totals.extras,
            missed=batch.missed + missed,
            lateness=lateness + Counter(batch.lateness),
            faults=totals.faults + Counter(batch.faults),
            lookups=batch.lookups,
            failed_lookups=batch.failed_lookups + failed_lookups,
            **ending,
        )


def _by_turns(results: Iterable[Result]) -> list[Result]:
    """Each team's first result, then each team's second, and so on."""
    by_team = defaultdict(list)
    for result in results:
        by_team[result.probe.team_id].append(result)
    return list(filter(None, chain.from_iterable(zip_longest(*by_team.values()))))
