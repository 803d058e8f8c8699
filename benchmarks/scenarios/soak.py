"""A long run across a turn of the hour, when every check's hourly summary is written."""

import time

from benchmarks.product import installed
from benchmarks.report import Result
from benchmarks.run import Options, Run
from monitoring.intervals import HOUR

_SECONDS = 20 * 60
# How far ahead the turn may be at the start: setting up takes a few minutes, and the work that
# the turn causes needs time to level off.
_EARLIEST_TURN, _LATEST_TURN = 6 * 60, 14 * 60


def seconds_to_wait(options: Options) -> float:
    ahead = HOUR - time.time() % HOUR
    if options.seconds or _EARLIEST_TURN <= ahead <= _LATEST_TURN:
        return 0
    return (ahead - _LATEST_TURN) % HOUR


def soak(run: Run) -> Result:
    """100,000 one-minute checks for 20 minutes across a turn of the hour."""
    if seconds := seconds_to_wait(run.options):
        run.wait("waiting, so that the hour turns during the run", seconds)
    checks = run.checks("load", 100_000)
    tables: list[tuple[float, dict[str, int]]] = []
    with installed(run) as product:
        product.start()
        product.add(checks)
        product.settle()
        with run.measuring(product.parts) as meter:
            run.watch(
                run.options.seconds or _SECONDS,
                lambda: tables.append((time.time(), product.records.table_bytes())),
                every=run.interval,
            )

    timeline = run.timeline(meter, checks)
    turn = meter.start + HOUR - meter.start % HOUR
    # The meter's last step is a sliver, too short for a p99.
    minutes = timeline.over_time(run.interval)[: int((meter.end - meter.start) / run.interval) - 1]
    result = Result()
    result.add("Turns of the hour in the run", int(turn < meter.end), at_least=1)
    result.add_punctuality("Whole run", timeline.overall(), p99_ms=50)
    for label, start in (("Worst minute", meter.start), ("Worst minute after the turn", turn)):
        p99s = [
            seen.p99_ms
            for at, seen in minutes
            if seen.p99_ms is not None and meter.start + at + run.interval > start
        ]
        result.add(f"{label}: p99 error", max(p99s, default=None), "ms", at_most=50)
    result.add_usage("Whole run", meter.summary(timeline.probes), memory_mb=1000)
    series = {
        "memory_mb": [(sample.at, sample.total_mb) for sample in meter.samples],
        "descriptors": [(sample.at, sample.descriptors) for sample in meter.samples],
        "tables_mb": [(at, round(sum(sizes.values()) / 2**20)) for at, sizes in tables],
    }
    for name, points in series.items():
        values = [value for _, value in points]
        quarter = max(1, len(values) // 4)
        growth = max(values[-quarter:]) - max(values[-2 * quarter : -quarter])
        what, _, unit = name.partition("_")
        result.add(f"Growth in the last quarter: {what}", growth, unit.upper())
        result.details[f"{name}_at_second"] = {round(at - meter.start): v for at, v in points}
    result.details |= {
        "turn_at_second": round(turn - meter.start),
        "p99_ms_at_second": {round(at): seen.p99_ms for at, seen in minutes},
        "table_mb_each_minute": {
            table: " ".join(f"{sizes[table] / 2**20:.1f}" for _, sizes in tables)
            for table in tables[-1][1]
        },
    }
    return result
