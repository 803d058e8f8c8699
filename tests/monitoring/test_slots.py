from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from monitoring.intervals import INTERVALS
from monitoring.lateness import BUCKETS_MS, bucket, percentile
from monitoring.slots import first_probe_ms, next_slot_ms

ids, intervals = st.integers(1, 2**62), st.sampled_from(INTERVALS)
instants = st.integers(10**12, 3 * 10**12)


@given(ids, intervals, instants, instants)
def test_slots_lie_on_one_grid_whenever_they_are_asked_for(check_id, interval, one, other):
    slot = next_slot_ms(check_id, interval, one)
    assert one < slot <= one + interval * 1000
    assert (next_slot_ms(check_id, interval, other) - slot) % (interval * 1000) == 0


@given(ids, intervals, instants)
def test_the_first_probe_comes_within_the_interval_or_a_minute(check_id, interval, now):
    assert now <= first_probe_ms(check_id, interval, now) <= now + min(interval, 60) * 1000


def test_consecutive_checks_spread_evenly():
    per_second = Counter(next_slot_ms(n, 60, 0) // 1000 % 60 for n in range(500, 6500))
    assert 95 <= min(per_second.values()) <= max(per_second.values()) <= 105


def test_a_percentile_is_the_bucket_that_reaches_it():
    counts = Counter(map(bucket, [1] * 98 + [40, 10**9]))
    assert [percentile(counts, share) for share in (0.5, 0.99, 1)] == [2, 50, BUCKETS_MS[-1]]
    assert percentile({}, 0.5) is None
