"""How long after its slot a probe started, counted in buckets that can be added up."""

from bisect import bisect_left
from collections.abc import Mapping

ON_TIME_MS = 1000
# A bucket is named by its upper bound. The last takes everything later.
BUCKETS_MS = (2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000, 86_400_000)


def bucket(late_ms: int) -> int:
    return BUCKETS_MS[bisect_left(BUCKETS_MS, late_ms, hi=len(BUCKETS_MS) - 1)]


def percentile(counts: Mapping[int, int], share: float) -> int | None:
    """The lowest bucket that holds `share` of all probes, or None if there were none."""
    wanted, reached = share * sum(counts.values()), 0
    for bound in sorted(counts):
        reached += counts[bound]
        if reached and reached >= wanted:
            return bound
    return None
