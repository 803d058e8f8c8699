"""Runs one batch: takes its lease, probes, records, and closes it."""

import logging
import time
from collections import Counter
from contextlib import closing

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection, transaction
from django.db.models import F, QuerySet

from monitoring.batch import REPORT_SECONDS, Probe, Report, Result, probe_batch
from monitoring.canaries import Canaries
from monitoring.clock import now_ms
from monitoring.lanes import LANES
from monitoring.observations import Reason
from monitoring.resolver import Resolver
from monitoring.state import HOUR_MS, already_probed
from portchecks.probing import names, shutdown, sql
from portchecks.probing.dispatch import wake_worker
from portchecks.probing.models import Batch, Punctuality
from portchecks.probing.recording import Totals, record

logger = logging.getLogger(__name__)

# Bounds how long one transaction holds its locks, and on SQLite the whole database.
_MAX_RESULTS_PER_WRITE = 2000
_SHOW_LIFE_SECONDS = 2


def run_batch(batch_id: int, worker: str) -> None:
    taken = Batch.objects.filter(pk=batch_id, state=Batch.State.WAITING).update(
        state=Batch.State.RUNNING,
        started_ms=now_ms(),
        attempts=F("attempts") + 1,
        silent_ticks=0,
        worker=worker,
    )
    if not taken:
        return  # A doubled message.
    batch = Batch.objects.get(pk=batch_id)
    deadline = time.monotonic() + LANES[batch.queue].deadline
    probes = _still_wanted(batch)
    store = _Store(batch)
    canaries = own_canaries()
    reports = probe_batch(
        probes,
        settings.PORTCHECKS_ALLOWED_NETWORKS,
        Resolver(settings.PORTCHECKS_NAMESERVERS),
        names.known_answers(probes),
        deadline - time.monotonic(),
    )
    with closing(reports):
        for report in reports:
            canaries.vouch_for(report.results)
            store.take(report)
            if store.taken_over or shutdown.is_requested():
                break
    while store.unsaved and not store.taken_over and time.monotonic() < deadline:
        time.sleep(REPORT_SECONDS)
        store.take(Report([], {}))
    store.close(left=len(probes) - store.received + len(store.unsaved))


def own_canaries() -> Canaries:
    return Canaries(
        settings.PORTCHECKS_CANARIES,
        settings.PORTCHECKS_ALLOWED_NETWORKS,
        lambda: Resolver(settings.PORTCHECKS_NAMESERVERS),
    )


def _still_wanted(batch: Batch) -> list[Probe]:
    """Leave out what is paused, recorded by an earlier attempt, or overtaken by a later slot."""
    now = now_ms()
    probes = []
    for probe, last_due_ms, paused in sql.load_probes(batch.entries):
        overtaken = abs(now - max(probe.due_ms, batch.created_ms)) >= probe.interval * 1000
        if not (paused or overtaken or already_probed(probe.due_ms, last_due_ms, now)):
            probes.append(probe)
    return probes


class _Store:
    """Holds results until the database takes them, and counts them for the batch's row."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._totals = Totals()
        self._failing = False
        self._renew_at = 0.0
        self.taken_over = False
        self.received = 0
        self.unsaved: list[Result] = []

    def take(self, report: Report) -> None:
        self.received += len(report.results)
        for answer in report.looked_up.values():
            # An answer from the hosts file has neither, and says nothing about the name servers.
            if answer.ttl or answer.problem:
                self._batch.lookups += 1
            if answer.problem is Reason.RESOLVER_FAILED:
                self._batch.failed_lookups += 1
        pending, self.unsaved = self.unsaved + report.results, []
        try:
            self._show_life()
            names.remember(report.looked_up)
            while pending:
                totals, locked = record(pending[:_MAX_RESULTS_PER_WRITE])
                del pending[:_MAX_RESULTS_PER_WRITE]
                self._totals.add(totals)
                self.unsaved += locked
                self._show_life()
        except DatabaseError as error:
            if not self._failing:
                logger.warning("%s: results wait for the database: %s", self._batch, error)
            self._failing = True
            self.unsaved += pending
            connection.close_if_unusable_or_obsolete()

    def _show_life(self) -> None:
        if time.monotonic() >= self._renew_at:
            self.taken_over = not self._held().update(silent_ticks=0)
            self._renew_at = time.monotonic() + _SHOW_LIFE_SECONDS

    def _held(self) -> QuerySet[Batch]:
        """The batch's row, unless it has passed to a later attempt."""
        return Batch.objects.unfinished().filter(pk=self._batch.pk, attempts=self._batch.attempts)

    @transaction.atomic
    def close(self, left: int) -> None:
        batch, totals, now = self._batch, self._totals, now_ms()
        sql.add_punctuality(
            [(team, now // HOUR_MS, bucket, n) for (team, bucket), n in totals.slots.items()]
        )
        buckets = Counter(batch.lateness)
        for (_, bucket), slots in totals.slots.items():
            buckets[str(bucket)] += slots
        ending: dict[str, object] = {"state": Batch.State.WAITING}
        if not left:
            ending = {"state": Batch.State.DONE, "finished_ms": now, "entries": []}
        elif shutdown.is_requested():
            ending["attempts"] = batch.attempts - 1
            wake_worker(batch)
        else:
            logger.warning("%s: %s ran out of time with %d left.", batch.queue, batch, left)
        self._held().update(
            probes=batch.probes + totals.probes,
            missed=batch.missed + buckets.pop(str(Punctuality.MISSED), 0),
            lateness=buckets,
            faults=totals.faults + Counter(batch.faults),
            lookups=batch.lookups,
            failed_lookups=batch.failed_lookups,
            **ending,
        )
