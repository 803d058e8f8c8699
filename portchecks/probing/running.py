"""Runs one batch: takes its lease, probes, records, and closes it."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from operator import itemgetter

from django.conf import settings
from django.db.models import F

from monitoring.batch import probe_batch
from monitoring.canaries import Canaries
from monitoring.clock import now_ms
from monitoring.failed_lookups import FailedLookups
from monitoring.lanes import LANES, LONGEST_BATCH_SECONDS, MINUTELY, START_GRACE_SECONDS
from monitoring.probes import Probe, Report
from monitoring.resolver import Resolver
from monitoring.state import is_still_due
from monitoring.vetting import vetted
from portchecks import bulk
from portchecks.probing import backlog, names, services, shutdown, sql
from portchecks.probing.claims import CAPPED_SHARE
from portchecks.probing.dispatch import MAX_BATCH_SIZE, intervals_on
from portchecks.probing.models import Batch
from portchecks.probing.stalls import Stalls
from portchecks.probing.writer import BatchWriter

_PAUSE_SECONDS = 0.1
_LEAD_TO_KEEP_MS = 1500
# Over a full quota of one-minute checks with their confirmations, and under a capped team's share.
_DOMINANT_SHARE = 0.8 * CAPPED_SHARE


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
    batch, started = Batch.objects.get(pk=batch_id), time.monotonic()
    deadline = started + LANES[batch.queue].deadline
    probes = _still_wanted(batch)
    writer, canaries = BatchWriter(batch), own_canaries()
    lookups = FailedLookups(own_resolver, names.working_hosts)
    stalls = Stalls(batch)

    def store(report: Report) -> None:
        report = stalls.sifted(vetted(report, probes, lookups, canaries))
        with stalls.watched():
            writer.take(report)

    def may_wait() -> bool:
        """Only a database that fails is worth more of the pool's time than a batch's own."""
        until = deadline if writer.is_failing else started + LONGEST_BATCH_SECONDS
        return not writer.taken_over and time.monotonic() < until

    reports = probe_batch(
        probes,
        settings.PORTCHECKS_ALLOWED_NETWORKS,
        own_resolver(),
        names.known_answers(probes),
        deadline - time.monotonic(),
        START_GRACE_SECONDS,
        is_urgent=_may_fork(batch, probes),
    )
    with closing(reports), closing(lookups):
        for report in reports:
            store(report)
            if writer.taken_over or shutdown.is_requested():
                break
        while (writer.unsaved or lookups.waiting) and may_wait():
            time.sleep(_PAUSE_SECONDS)
            store(Report([], {}))
    writer.close(len(probes), lookups.resolver_faults)


def own_canaries() -> Canaries:
    return Canaries(
        settings.PORTCHECKS_CANARIES, settings.PORTCHECKS_ALLOWED_NETWORKS, own_resolver
    )


def own_resolver() -> Resolver:
    return Resolver(
        settings.PORTCHECKS_NAMESERVERS, use_search_domains=settings.PORTCHECKS_USE_SEARCH_DOMAINS
    )


def _may_fork(batch: Batch, probes: Sequence[Probe]) -> bool:
    """A fork connects whether or not its results can be stored, and takes the cores from the ticks.

    A thread slows down with the writer beside it. So that probes a full batch on a busy lane, or
    one in which a team could make the others late. A calm lane has the cores to catch up with.
    """
    is_first_attempt = batch.attempts == 1  # Its fork may be what failed the last time.
    by_team = Counter(probe.team_id for probe in probes).values()
    is_dominated = len(by_team) > 1 and max(by_team) > _DOMINANT_SHARE * MAX_BATCH_SIZE
    if batch.queue != MINUTELY.queue or not is_first_attempt or is_dominated:
        return False
    return batch.size < MAX_BATCH_SIZE or not _is_busy(batch.queue)


def _is_busy(queue: str) -> bool:
    return backlog.is_busy(backlog.regular_slots(intervals_on(queue)), MAX_BATCH_SIZE)


def _still_wanted(batch: Batch) -> list[Probe]:
    """Leave out what is paused or elsewhere, recorded already, or overtaken by a later slot."""
    now = now_ms()
    probes = [
        probe
        for probe, is_unwanted in _load(batch.entries)
        if not is_unwanted and is_still_due(probe, batch.created_ms, now)
    ]
    return services.with_options(probes)


def _load(entries: bulk.Rows) -> Iterator[tuple[Probe, bool]]:
    """By id, and so page by page. While there is time, it pauses for the batch before this one."""
    first_due_ms, took = min((due_ms for _, due_ms in entries), default=0), 0.0
    chunks = list(bulk.chunks(sorted(entries, key=itemgetter(0))))
    for done, chunk in enumerate(chunks):
        pause_and_rest_ms = took * 1000 * (1 + len(chunks) - done)
        if first_due_ms - now_ms() - pause_and_rest_ms > _LEAD_TO_KEEP_MS:
            time.sleep(took)
        started = time.monotonic()
        yield from sql.load_probes(chunk)
        took = time.monotonic() - started
