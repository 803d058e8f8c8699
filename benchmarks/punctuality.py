"""The arithmetic of punctuality. Error is |gap between two probes of a check - its interval|."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

# A probe that is due this close to an edge of the window may fall on either side of it.
EDGE_GRACE_SECONDS = 1.0


@dataclass(frozen=True)
class Punctuality:
    gaps: int
    p50_ms: float | None
    p99_ms: float | None
    max_ms: float | None
    missed: int
    doubled: int


class Timeline:
    """Every gap and missed probe of some checks between `start` and `end`, in epoch seconds.

    `sightings` holds, for each check, the ascending times at which its target saw it, and so an
    empty sequence for a check that was never seen. A gap is dated by the probe that ends it, so
    one late probe shows twice: as a long gap, and an interval later as a short one.
    """

    def __init__(
        self,
        sightings: Iterable[Sequence[float]],
        interval: float,
        start: float,
        end: float,
        grace: float = EDGE_GRACE_SECONDS,
    ) -> None:
        self._grace = grace
        self.interval, self.start, self.end = interval, start, end
        self.probes = self.never_seen = 0
        self._gaps: list[tuple[float, float]] = []
        self._missed: list[float] = []
        for all_times in sightings:
            times = [at for at in all_times if start <= at < end]
            self.probes += len(times)
            self.never_seen += not times
            self._gaps += ((later, later - earlier) for earlier, later in pairwise(times))
            self._missed += self._missed_slots(times)
        self._gaps.sort()
        self._missed.sort()

    def overall(self) -> Punctuality:
        return self.between(self.start, self.end)

    def between(self, start: float, end: float) -> Punctuality:
        gaps = self._gaps[bisect_left(self._gaps, (start,)) : bisect_left(self._gaps, (end,))]
        errors = sorted(abs(length - self.interval) * 1000 for _, length in gaps)
        return Punctuality(
            gaps=len(gaps),
            p50_ms=quantile(errors, 0.5),
            p99_ms=quantile(errors, 0.99),
            max_ms=quantile(errors, 1),
            missed=bisect_left(self._missed, end) - bisect_left(self._missed, start),
            doubled=sum(length < self.interval / 2 for _, length in gaps),
        )

    def over_time(self, step: float) -> list[tuple[float, Punctuality]]:
        """Each step's offset from the start, and its figures. The first interval ends no gap."""
        steps = math.ceil((self.end - self.start - self.interval) / step)
        offsets = (self.interval + index * step for index in range(steps))
        return [(at, self.between(self.start + at, self.start + at + step)) for at in offsets]

    def _missed_slots(self, times: Sequence[float]) -> list[float]:
        """When the probes that never came were due."""
        if not times:
            return self._slots(self.start, self._whole_intervals(self.end - self.start))
        # A check that starts late or stops early leaves no long gap, so the edges count too.
        before = self._whole_intervals(times[0] - self.start)
        slots = self._slots(times[0] - (before + 1) * self.interval, before)
        for earlier, later in pairwise(times):
            slots += self._slots(earlier, round((later - earlier) / self.interval) - 1)
        return slots + self._slots(times[-1], self._whole_intervals(self.end - times[-1]))

    def _whole_intervals(self, seconds: float) -> int:
        return max(0, int((seconds - self._grace) // self.interval))

    def _slots(self, after: float, count: int) -> list[float]:
        return [after + (index + 1) * self.interval for index in range(count)]


def quantile(ascending: Sequence[float], share: float) -> float | None:
    """By nearest rank, so it is always a value that was measured."""
    if not ascending:
        return None
    return round(ascending[max(0, math.ceil(share * len(ascending)) - 1)], 1)
