"""Whether the processes that are about to start fit in the memory that they are allowed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import psutil
from django.conf import settings

from monitoring.lanes import LANES, Lane
from portchecks.operations import cgroup

# Measured as PSS; docs/performance.md has the method.
WORKER_MB = 85  # A pool's parent and its monitor.
FORKED_WORKER_MB = 30  # The same under `up`, whose parts share their code.
BESIDE_WORKERS_MB = 120  # The web server, beat and `up` itself.
SHARED_MB = 60  # The part of a pool process's RSS that it shares with its parent.


class Part(NamedTuple):
    name: str
    fixed_mb: int
    processes: int = 0
    process_mb: int = 0
    room_mb: int = 0  # What each process may add before it is replaced.

    @property
    def working_mb(self) -> int:
        return self.fixed_mb + self.processes * self.process_mb

    @property
    def ceiling_mb(self) -> int:
        return self.working_mb + self.processes * self.room_mb


@dataclass(frozen=True)
class Plan:
    parts: Sequence[Part]
    limit_mb: int
    limit_source: str

    @property
    def needed_mb(self) -> int:
        """Every process at work, and the one with the most room at its restart threshold."""
        return sum(part.working_mb for part in self.parts) + max(p.room_mb for p in self.parts)

    @property
    def ceiling_mb(self) -> int:
        return sum(part.ceiling_mb for part in self.parts)

    @property
    def fits(self) -> bool:
        return self.needed_mb <= self.limit_mb

    @property
    def is_tight(self) -> bool:
        return self.fits and self.ceiling_mb > self.limit_mb

    def __str__(self) -> str:
        room_mb = max(part.room_mb for part in self.parts)
        lines = [
            self._verdict(),
            *map(_line, self.parts),
            f"  {'room for one to grow':22}{room_mb:>25} MB",
            f"  {'needed':22}{self.needed_mb:>25} MB, at most {self.ceiling_mb:>4} MB",
        ]
        if self.ceiling_mb > self.limit_mb:
            largest = max(self.parts, key=lambda part: part.processes)
            lines.append(
                "Raise the limit, or run fewer processes with a worker's -c or with "
                f"PORTCHECKS_CONCURRENCY={largest.name}={max(1, largest.processes - 1)}. "
                "Fewer processes carry fewer checks on time."
            )
        return "\n".join(lines)

    def _verdict(self) -> str:
        limit = f"the limit of {self.limit_mb} MB ({self.limit_source})"
        if not self.fits:
            return f"The memory plan does not fit: it needs {self.needed_mb} MB, over {limit}."
        if self.is_tight:
            return f"The memory plan is tight: it may grow to {self.ceiling_mb} MB, over {limit}."
        return f"The memory plan fits {limit}."


def configured_lanes() -> list[Lane]:
    sizes = settings.PORTCHECKS_CONCURRENCY
    return [replace(lane, concurrency=sizes[queue]) for queue, lane in LANES.items()]


def plan_for_worker(lane: Lane) -> Plan:
    return Plan([_pool(lane, WORKER_MB)], *_limit())


def plan_for_all() -> Plan:
    """Under `up`."""
    beside = Part("web, beat and up", BESIDE_WORKERS_MB)
    return Plan(
        [*(_pool(lane, FORKED_WORKER_MB) for lane in configured_lanes()), beside], *_limit()
    )


def _pool(lane: Lane, fixed_mb: int) -> Part:
    room_mb = lane.memory_limit_mb - SHARED_MB - lane.process_mb
    return Part(lane.queue, fixed_mb, lane.concurrency, lane.process_mb, room_mb)


def _limit() -> tuple[int, str]:
    if settings.PORTCHECKS_MEMORY_LIMIT_MB:
        return settings.PORTCHECKS_MEMORY_LIMIT_MB, "PORTCHECKS_MEMORY_LIMIT_MB"
    machine, group = psutil.virtual_memory().total, cgroup.memory_limit_bytes()
    if group and group < machine:
        return group >> 20, "the cgroup's"
    return machine >> 20, "the machine's memory"


def _line(part: Part) -> str:
    terms = f"{part.fixed_mb} + {part.processes} x {part.process_mb} =" if part.processes else ""
    return f"  {part.name:22}{terms:>20}{part.working_mb:>5} MB, at most {part.ceiling_mb:>4} MB"
