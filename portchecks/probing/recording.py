"""Stores results. A check's state, its history, its incident and the mail commit together."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal

from monitoring import lateness
from monitoring.clock import now_ms, to_datetime
from monitoring.observations import Expected, Observation
from monitoring.probes import Probe, Result
from monitoring.state import CONFIRM_AFTER_MS, HOUR_MS, Outcome, State
from monitoring.verdict import Verdict, judge
from portchecks.accounts.activity import touch
from portchecks.alerts.incidents.lifecycle import Transition, settle, update_causes
from portchecks.history import tracks
from portchecks.inventory import parents
from portchecks.inventory.models import Check, CheckState, Schedule, StateChange
from portchecks.probing import certificates, older_results, sql
from portchecks.probing.models import Punctuality
from portchecks.probing.remote.voting import WORKERS_ID, Poll
from portchecks.probing.scheduling import make_due

# With `results`: by check id, those that are beyond doubt and may be news of a port.
ports_seen = Signal()


@dataclass
class Totals:
    probes: int = 0
    # Slots by team id and lateness bucket.
    slots: Counter[tuple[int, int]] = field(default_factory=Counter)
    # By bucket, the slots that no team's own share held back.
    lane_slots: Counter[int] = field(default_factory=Counter)
    faults: Counter[str] = field(default_factory=Counter)
    # Those of `probes` that were made between slots.
    extras: int = 0

    def add(self, other: "Totals") -> None:
        self.probes += other.probes
        self.extras += other.extras
        self.slots.update(other.slots)
        self.lane_slots.update(other.lane_slots)
        self.faults.update(other.faults)

    def count_slot(self, result: Result, backlog_before_ms: int, missed_before: int = 0) -> None:
        probe = result.probe
        bucket = lateness.bucket(result.started_ms - probe.due_ms)
        self.slots[probe.team_id, bucket] += 1
        if not result.held_by and probe.due_ms >= backlog_before_ms:
            self.lane_slots[bucket] += 1
        if missed_before:
            self.slots[probe.team_id, Punctuality.MISSED] += missed_before


@transaction.atomic
def record(
    results: Sequence[Result], backlog_before_ms: int = 0, poll: Poll | None = None
) -> tuple[Totals, list[Result]]:
    """Returns what was stored, and the results to offer again because their rows are locked."""
    sql.release_locks_if_frozen()
    sql.limit_lock_waits()
    ids = {result.probe.check_id for result in results}
    states = sql.lock_states(ids)
    writes = _Writes(now_ms(), settings.PORTCHECKS_KEEP_RESULTS, backlog_before_ms)
    current = [
        result
        for result in results
        if (state := states.get(result.probe.check_id)) and state.revision == result.probe.revision
    ]
    for result in poll.cast(current, states) if poll else current:
        writes.add(states[result.probe.check_id], result)
    if poll and poll.member_id == WORKERS_ID:
        writes.count_for_the_lane(current, states)
    older_results.move_due(states, [result.probe for result in current])
    sql.save_states(states.values())
    writes.save()

    if not (absent := list(ids - states.keys())):
        return writes.totals, []
    locked = set(CheckState.objects.filter(pk__in=absent).values_list("pk", flat=True))
    return writes.totals, [result for result in results if result.probe.check_id in locked]


@dataclass
class _Writes:
    now: int
    keep_results: int
    backlog_before_ms: int
    totals: Totals = field(default_factory=Totals)
    finished_hours: list[tuple[int, ...]] = field(default_factory=list)
    changes: list[Transition] = field(default_factory=list)
    steps: list[tracks.Step] = field(default_factory=list)
    teams_with_news: set[int] = field(default_factory=set)
    # Checks whose regular probe began a change, by whether it is for the better.
    turning: defaultdict[bool, list[int]] = field(default_factory=lambda: defaultdict(list))
    # The same by any probe, of ports that must be open.
    turning_open: defaultdict[bool, list[int]] = field(default_factory=lambda: defaultdict(list))
    probe_again: defaultdict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    certificates: list[Result] = field(default_factory=list)
    # Of checks that go on failing.
    new_causes: dict[int, Observation] = field(default_factory=dict)
    port_news: dict[int, Result] = field(default_factory=dict)

    def add(self, state: State, result: Result) -> None:
        probe = result.probe
        if state.hour != self.now // HOUR_MS:
            self._finish_hour(state)
        if (missed := state.fill_slot(probe, self.now)) is not None:
            self.totals.count_slot(result, self.backlog_before_ms, missed)

        was_pending, had_streak = state.confirmed == Verdict.PENDING, state.streak
        shown = state.observed, state.reason, state.fresh_until_ms < self.now
        detail_before, latest_before, addresses_before = state.detail, state.latest, state.addresses
        jump = state.missed_since_ms(result.started_ms), state.set_back_from_ms(result.started_ms)
        if not (outcome := state.take(result, self.now, self.keep_results)):
            return
        if any(jump) or outcome.newly_confirmed or state.latest != latest_before:
            self.steps.append(tracks.Step.of(state, outcome, probe.interval, *jump))
        # A probe between slots is one that somebody is waiting for.
        if (
            missed is None
            or outcome.newly_confirmed
            or shown != (state.observed, state.reason, False)
        ):
            self.teams_with_news.add(probe.team_id)
        is_turning = not had_streak and (state.streak or outcome.newly_confirmed)
        if is_turning and not was_pending:
            self._note_turn(probe, outcome.verdict is Verdict.OK, is_regular=missed is not None)
        is_news = missed is None or had_streak or state.addresses != addresses_before
        if (is_news or outcome.newly_confirmed) and not state.streak:
            self.port_news[probe.check_id] = result
        self.totals.probes += 1
        self.totals.extras += missed is None
        if probe.service and any(each.certificate for each in result.observations):
            self.certificates.append(result)
        if state.detail != detail_before and state.latest == state.confirmed != Verdict.OK:
            self.new_causes[state.port_check_id] = outcome.seen
        self._note_outcome(state, outcome)

    def count_for_the_lane(self, own: Sequence[Result], states: dict[int, State]) -> None:
        """Where agents vote too, what the workers did is not what was decided just now."""
        self.totals = totals = Totals(len(own), self.totals.slots)
        for result in filter(attrgetter("observations"), own):
            probe = result.probe
            verdict, seen = judge(probe.expected, result.observations)
            if verdict is Verdict.PROBER_FAULT:
                totals.faults[seen.reason] += 1
            off_grid = (probe.due_ms - states[probe.check_id].last_slot_ms) % (
                probe.interval * 1000
            )
            if off_grid:
                totals.extras += 1
            elif not result.held_by and probe.due_ms >= self.backlog_before_ms:
                totals.lane_slots[lateness.bucket(result.started_ms - probe.due_ms)] += 1

    def _note_outcome(self, state: State, outcome: Outcome) -> None:
        check_id, since_ms = state.port_check_id, state.streak_since_ms
        if outcome.verdict is Verdict.PROBER_FAULT:
            self.totals.faults[outcome.seen.reason] += 1
        if outcome.newly_confirmed:
            self.changes.append(Transition(check_id, outcome.verdict, outcome.seen, since_ms))
        if outcome.probe_again_in_ms is not None:
            self.probe_again[outcome.probe_again_in_ms].append(check_id)

    def _finish_hour(self, state: State) -> None:
        hour = state.hour
        if tally := state.turn_to(self.now // HOUR_MS):
            self.finished_hours.append((hour, state.port_check_id, *tally))

    def _note_turn(self, probe: Probe, is_better: bool, *, is_regular: bool) -> None:
        if is_regular:
            self.turning[is_better].append(probe.check_id)
        # Also when a relative asked for the probe: a child's parent then speaks for the others.
        if probe.expected == Expected.OPEN:
            self.turning_open[is_better].append(probe.check_id)

    def save(self) -> None:
        sql.add_hourly_summaries(self.finished_hours)
        tracks.follow(self.steps)
        if self.certificates:
            teams, sharing = certificates.store(self.certificates, to_datetime(self.now))
            self.teams_with_news |= teams
            self.probe_again[CONFIRM_AFTER_MS] += sharing
        if self.port_news:
            ports_seen.send(Check, results=self.port_news)
        touch(*self.teams_with_news)
        for is_better, ids in self.turning.items():
            self.probe_again[CONFIRM_AFTER_MS] += _siblings_that_may_follow(ids, is_better)
        for is_better, ids in self.turning_open.items():
            self.probe_again[CONFIRM_AFTER_MS] += _relatives_that_may_follow(ids, is_better)
        for delay_ms, ids in self.probe_again.items():
            make_due(Schedule.objects.filter(pk__in=ids), self.now + delay_ms)
        if self.changes:
            StateChange.objects.bulk_create(
                StateChange(
                    port_check_id=change.check_id,
                    at_ms=change.since_ms,
                    verdict=change.verdict.in_history,
                    observed=change.seen.observed,
                    reason=change.seen.reason,
                )
                for change in self.changes
            )
            settle(self.changes)
        update_causes(self.new_causes)


def _siblings_that_may_follow(check_ids: list[int], is_better: bool) -> list[int]:
    """A server's ports fail and return together. Probed together, they make one message."""
    servers = Check.objects.filter(pk__in=check_ids).values("server")
    return _that_may_follow(CheckState.objects.filter(port_check__server__in=servers), is_better)


def _relatives_that_may_follow(check_ids: list[int], is_better: bool) -> list[int]:
    """So do a parent and the servers behind it."""
    servers = set(Check.objects.filter(pk__in=check_ids).values_list("server", flat=True))
    relatives = parents.descendants(servers).union(*parents.ancestors(servers).values())
    states = CheckState.objects.filter(
        port_check__server__in=relatives, port_check__expected=Expected.OPEN
    )
    return _that_may_follow(states, is_better)


def _that_may_follow(states: QuerySet[CheckState], is_better: bool) -> list[int]:
    calm = states.filter(streak=0)
    others = calm.exclude(confirmed=Verdict.OK) if is_better else calm.filter(confirmed=Verdict.OK)
    return list(others.values_list("pk", flat=True))
