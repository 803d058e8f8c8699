"""More and more checks until the guarantee breaks; then fewer, to see it come back."""

from dataclasses import asdict
from typing import Any

from redis import Redis

from benchmarks.checks import Checks
from benchmarks.product import Product, installed
from benchmarks.report import Result
from benchmarks.run import Run
from monitoring.lanes import MINUTELY

_BROKEN_P99_MS = 1000
_CHECKS_PER_TEAM = 100_000
_SETTLE_SECONDS = 90
_RECOVERY_SECONDS = 300
_PAUSE = """
from portchecks.inventory import models, writes
writes.set_paused(models.Check.objects.filter(server__team__slug__in={teams!r}), True)
"""


def ceiling(run: Run) -> Result:
    """Add checks in steps until the p99 passes a second or slots are missed, then recover."""
    result = Result()
    sets: list[Checks] = []
    # Should the first step break, its first team is the load to fall back to.
    size, held, held_sets = 0, None, 1
    with installed(run) as product:
        product.start()
        for step in run.options.steps:
            while size < step:
                count = min(step - size, _CHECKS_PER_TEAM, max(1, step // 2))
                sets.append(run.checks(f"load-{len(sets) + 1}", count))
                product.add(sets[-1])
                size += count
            product.settle(_SETTLE_SECONDS)
            run.wait("letting the first round pass", run.interval)
            result.add(f"{size:,} checks: caught up in", product.catch_up(_RECOVERY_SECONDS), "s")
            if not _holds(run, product, result, sets):
                _recover(run, product, result, sets[:held_sets], sets[held_sets:])
                break
            held, held_sets = sum(map(len, sets)), len(sets)
    result.add("Most checks that it held", held, at_least=run.scaled(300_000))
    result.details["broke"] = held_sets < len(sets)
    return result


def _holds(run: Run, product: Product, result: Result, sets: list[Checks], label: str = "") -> bool:
    """Two intervals give one gap for every check."""
    label = label or f"{sum(map(len, sets)):,} checks"
    backlog: list[dict[str, Any]] = []
    with Redis.from_url(product.stack.env["REDIS_URL"]) as broker:

        def note_backlog() -> None:
            backlog.append(
                {
                    "messages": broker.llen(MINUTELY.queue),
                    "batches": product.records.waiting_batches(),
                    "unclaimed_s": product.records.oldest_unclaimed_seconds(),
                }
            )

        with run.measuring(product.parts) as meter:
            run.watch(2 * run.interval + 2, note_backlog, every=10)
    counted = product.records.batches(meter.start, meter.end)
    timeline = run.timeline(meter, *sets)
    seen = timeline.overall()
    result.add_punctuality(label, seen)
    result.add(f"{label}: missed by the product's count", counted["missed"])
    result.add(f"{label}: most messages queued", max(point["messages"] for point in backlog))
    result.add_usage(label, meter.summary(timeline.probes))
    result.details.setdefault("steps", {})[label] = {
        "counted": counted,
        "memory_mb": " ".join(str(sample.total_mb) for sample in meter.samples),
        "backlog_every_10_s": {
            key: " ".join(str(point[key]) for point in backlog) for key in backlog[0]
        },
    }
    run.say(f"{label}: {asdict(seen)}")
    missed = seen.missed or counted["missed"]
    return seen.p99_ms is not None and seen.p99_ms <= _BROKEN_P99_MS and not missed


def _recover(
    run: Run, product: Product, result: Result, kept: list[Checks], surplus: list[Checks]
) -> None:
    health = product.stack.manage("lanes", check=False)
    result.add("Past the ceiling: `lanes` says unhealthy", health.returncode == 1, at_least=True)
    result.details["lanes_past_the_ceiling"] = health.stdout.splitlines()
    run.say(f"pausing {sum(map(len, surplus)):,} checks")
    product.manage("shell", "-c", _PAUSE.format(teams=[checks.team for checks in surplus]))
    result.add("Nothing overdue after pausing the surplus", product.settle(_RECOVERY_SECONDS), "s")
    # A missed slot is counted with its check's next result, which may be still to come.
    run.wait("letting the first round pass", run.interval)
    result.add("Afterwards: caught up in", product.catch_up(_RECOVERY_SECONDS), "s")
    recovered = _holds(run, product, result, kept, "Afterwards")
    result.add("Recovered by itself", recovered, at_least=True)
