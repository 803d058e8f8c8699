"""Each check's fixed place in its interval, on a grid that starts at the epoch."""

# Probes that share a step share one wake-up, which is much of a probe's cost at low rates.
STEP_MS = 50
FIRST_PROBE_SPREAD_MS = 40_000
# A result that is this long overdue makes its check stale. The longest timeout fits well inside.
STALE_AFTER_MS = 25_000
# 2^64 divided by the golden ratio: any run of consecutive ids spreads evenly.
_GOLDEN = 0x9E3779B97F4A7C15


def offset_ms(check_id: int, span_ms: int) -> int:
    steps = span_ms // STEP_MS
    return ((check_id * _GOLDEN % 2**64) * steps >> 64) * STEP_MS


def next_slot_ms(check_id: int, interval: int, after_ms: int) -> int:
    """The check's first slot that is later than `after_ms`."""
    interval_ms = interval * 1000
    return after_ms + interval_ms - (after_ms - offset_ms(check_id, interval_ms)) % interval_ms


def first_probe_ms(check_id: int, interval: int, now_ms: int) -> int:
    """When a new or edited check is probed: within its interval or a minute."""
    slot_ms = next_slot_ms(check_id, interval, now_ms)
    if interval <= 60:
        return slot_ms
    return min(slot_ms, now_ms + offset_ms(check_id, FIRST_PROBE_SPREAD_MS))
