"""One check's past over a period: its states, its connect time, and the share as expected."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from monitoring.clock import now_ms
from monitoring.slots import STALE_AFTER_MS
from monitoring.state import HOUR_MS, Tally
from monitoring.verdict import Verdict
from portchecks.inventory.models import Check, StateChange
from portchecks.probing.models import DailySummary, HourlySummary
from portchecks.probing.rollups import first_hour_to_roll_up


class Period(NamedTuple):
    steps: int
    hours_per_step: int


PERIODS = {
    "day": Period(24, 1),
    "week": Period(168, 1),
    "month": Period(30, 24),
    "year": Period(365, 24),
}
KINDS = ("ok", "deviating", "unknown", "missed")
_KIND_OF: dict[str, str] = {
    Verdict.OK: "ok",
    Verdict.DEVIATING: "deviating",
    Verdict.UNCHECKABLE: "unknown",
    StateChange.MISSED: "missed",
}


class Span(NamedTuple):
    start_ms: int
    end_ms: int
    kind: str


@dataclass(frozen=True)
class Timeline:
    start_ms: int
    end_ms: int
    spans: list[Span]  # In order, with gaps where the check was paused or had no verdict.
    connect_ms: list[float | None]  # The mean of each step.

    @property
    def shares(self) -> dict[str, float]:
        """Percent of the watched time. The good share is rounded down and the others up."""
        lengths: Counter[str] = Counter()
        for span in self.spans:
            lengths[span.kind] += span.end_ms - span.start_ms
        if not (total := lengths.total()):
            return {}
        bad = {kind: -(-lengths[kind] * 10_000 // total) / 100 for kind in KINDS[1:]}
        return {"ok": lengths["ok"] * 10_000 // total / 100, **bad}


def timeline(check: Check, period: Period) -> Timeline:
    now, step_ms = now_ms(), period.hours_per_step * HOUR_MS
    steps = range(now // step_ms - period.steps + 1, now // step_ms + 1)
    tallies = _tallies(check, period, steps)
    spans = list(_confirmed_spans(check, steps.start * step_ms, now))
    for step, tally in tallies.items():
        spans = _with_unwatched(spans, check, tally, step * step_ms, min(now, (step + 1) * step_ms))
    if not check.paused and check.state.fresh_until_ms < now:
        spans = _paint(spans, Span(check.state.fresh_until_ms - STALE_AFTER_MS, now, "missed"))
    connect_ms = [
        tally.connect_total_us / tally.connects / 1000 if tally and tally.connects else None
        for tally in map(tallies.get, steps)
    ]
    return Timeline(steps.start * step_ms, steps.stop * step_ms, spans, connect_ms)


def _confirmed_spans(check: Check, start_ms: int, now: int) -> Iterator[Span]:
    changes = check.changes.order_by("at_ms", "pk").values_list("at_ms", "verdict")
    before = changes.filter(at_ms__lte=start_ms).last()
    points = [(start_ms, before[1] if before else ""), *changes.filter(at_ms__gt=start_ms)]
    for (since, verdict), (until, _) in pairwise([*points, (now, "")]):
        if verdict in _KIND_OF and since < until:
            yield Span(since, until, _KIND_OF[verdict])


def _with_unwatched(
    spans: list[Span], check: Check, tally: Tally, start_ms: int, end_ms: int
) -> list[Span]:
    """Summaries say how many slots were missed or unknown in a step, not when. Put them last."""
    if not (tally.missed or tally.unknowns):
        return spans
    interval_ms = check.interval * 1000
    missed_from = end_ms - tally.missed * interval_ms
    confirmed_unknown = sum(
        max(0, min(span.end_ms, end_ms) - max(span.start_ms, start_ms))
        for span in spans
        if span.kind == "unknown"
    )
    # Where the prober was at fault, the last verdict stands, but nothing was seen.
    faulty_ms = (end_ms - start_ms) * tally.unknowns // max(1, tally.probes)
    faulty_ms = 0 if confirmed_unknown else min(faulty_ms, tally.unknowns * interval_ms)
    spans = _paint(spans, Span(missed_from - faulty_ms, missed_from, "unknown"))
    return _paint(spans, Span(missed_from, end_ms, "missed"))


def _paint(spans: list[Span], over: Span) -> list[Span]:
    """Recolour what was good and lies under `over`. A deviation is never painted away."""
    painted = []
    for span in spans:
        low, high = max(span.start_ms, over.start_ms), min(span.end_ms, over.end_ms)
        if low >= high or span.kind != "ok":
            painted.append(span)
            continue
        pieces = (
            span._replace(end_ms=low),
            Span(low, high, over.kind),
            span._replace(start_ms=high),
        )
        painted += [piece for piece in pieces if piece.start_ms < piece.end_ms]
    return painted


def _tallies(check: Check, period: Period, steps: range) -> dict[int, Tally]:
    """Days that are summed, then hours, then the hour that is still running."""
    size, state = period.hours_per_step, check.state
    hours = range(steps.start * size, steps.stop * size)
    rows: list[tuple[int, ...]] = []
    # Listing the periods makes each a single seek: the key starts with the period.
    if size > 1:
        hours = range(max(hours.start, first_hour_to_roll_up()), hours.stop)
        days = DailySummary.objects.filter(
            period__in=range(steps.start, hours.start // size), port_check_id=check.pk
        )
        rows += days.values_list("period", *Tally._fields)
    recent = HourlySummary.objects.filter(period__in=hours[-24 * 31 :], port_check_id=check.pk)
    running = (state.hour, *(getattr(state, name) for name in Tally._fields))
    rows += [
        (hour // size, *counts)
        for hour, *counts in [*recent.values_list("period", *Tally._fields), running]
        if hour in hours
    ]
    sums: dict[int, Tally] = {}
    for step, *counts in sorted(rows):
        earlier = sums.get(step, [0] * len(counts))
        sums[step] = Tally(*(one + other for one, other in zip(earlier, counts, strict=True)))
    return sums
