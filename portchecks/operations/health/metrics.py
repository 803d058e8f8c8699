"""Lane health in Prometheus's text format."""

from collections import Counter
from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from portchecks.operations.health import LaneFacts, lane_health
from portchecks.operations.health.failures import recent_failures


def _seconds(ms: int | None) -> float | None:
    return None if ms is None else ms / 1000


_GAUGES: dict[str, tuple[str, Callable[[LaneFacts], float | None]]] = {
    "waiting": ("Work that is due and has not started", lambda f: f.work.waiting),
    "scheduled": ("Work that is not due yet", lambda f: f.work.scheduled),
    "running": ("Work that a process holds", lambda f: f.work.running),
    "oldest_wait_seconds": ("The longest wait of due work", lambda f: f.work.oldest_wait_seconds),
    "arrivals_per_second": ("Work that falls due", lambda f: f.work.arrivals_per_second),
    "completions_per_second": ("Work that is done", lambda f: f.work.completions_per_second),
    "lateness_p50_seconds": ("Over five minutes", lambda f: _seconds(f.work.lateness_p50_ms)),
    "lateness_p99_seconds": ("Over five minutes", lambda f: _seconds(f.work.lateness_p99_ms)),
    "missed_slots": ("Slots missed in five minutes", lambda f: f.work.missed),
    "throttled_teams": (
        "Teams whose own share makes them late",
        lambda f: len({each.team for each in f.work.throttled_teams}),
    ),
    "workers": ("Live workers", lambda f: len(f.workers)),
    "worker_starts": ("Workers started in a day", lambda f: f.worker_starts_last_day),
    "worker_uptime_seconds": (
        "Of the youngest worker",
        lambda f: min((worker.uptime_seconds for worker in f.workers), default=None),
    ),
    "process_restarts": (
        "Pool processes that live workers have replaced",
        lambda f: sum(worker.process_restarts for worker in f.workers),
    ),
    "memory_bytes": ("PSS of all live workers", lambda f: f.memory_mb << 20),
    "last_tick_age_seconds": ("Since beat last sent", lambda f: f.last_tick_seconds),
    "last_work_age_seconds": ("Since work was last done", lambda f: f.last_work_seconds),
    "broker_messages": ("Messages in the broker's queue", lambda f: f.broker_messages),
}


class _Lanes(Collector):
    def collect(self) -> Iterator[Metric]:
        lanes = lane_health()
        healthy = GaugeMetricFamily("portchecks_lane_healthy", "1 or 0", labels=["lane"])
        for lane in lanes:
            healthy.add_metric([lane.queue], lane.healthy)
        yield healthy

        for name, (meaning, read) in _GAUGES.items():
            gauge = GaugeMetricFamily(f"portchecks_lane_{name}", meaning, labels=["lane"])
            for lane in lanes:
                if (value := read(lane.facts)) is not None:
                    gauge.add_metric([lane.queue], value)
            yield gauge

        counts: Counter[tuple[str, str]] = Counter()
        for group in recent_failures():
            counts[group.latest.queue, group.latest.cause] += group.times
        failures = GaugeMetricFamily(
            "portchecks_lane_failures", "Records of failures in an hour", labels=["lane", "cause"]
        )
        for labels, times in counts.items():
            failures.add_metric(labels, times)
        yield failures


def exposition() -> bytes:
    registry = CollectorRegistry()
    registry.register(_Lanes())
    return generate_latest(registry)
