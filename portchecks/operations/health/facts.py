"""What is known about a lane. Ages and durations are seconds."""

from dataclasses import asdict, dataclass, field
from typing import Any

from monitoring.formatting import span
from monitoring.lanes import Lane
from monitoring.shares import Limit

RATE_SECONDS = 60
RECENT_SECONDS = 300
_LATE_REPORT_SECONDS = 10


@dataclass(frozen=True)
class Work:
    """A lane's work in its own unit. Lateness and missed slots cover `RECENT_SECONDS`."""

    unit: str = "probes"
    waiting: int = 0  # Due, and not started.
    scheduled: int = 0  # Not due yet.
    running: int = 0
    oldest_wait_seconds: float = 0
    arrivals_per_second: float = 0
    completions_per_second: float = 0
    lateness_p50_ms: int | None = None
    lateness_p99_ms: int | None = None
    missed: int = 0
    # What is wrong with the work itself, in sentences.
    troubles: list[str] = field(default_factory=list)
    # The same, where other teams' probes are on time.
    contained_troubles: list[str] = field(default_factory=list)
    throttled_teams: list["ThrottledTeam"] = field(default_factory=list)
    overdue_slots: int = 0  # Those of `waiting` that no tick has claimed.


@dataclass(frozen=True)
class ThrottledTeam:
    team: str  # Its slug.
    limit: str
    seconds: float

    @property
    def sentence(self) -> str:
        cause = Limit(self.limit).sentence
        return f"Probes of the team {self.team} have been late for {span(self.seconds)}. {cause}"


@dataclass(frozen=True)
class TaskFacts:
    task: str
    subject: str
    seconds: float
    is_frozen: bool = False


@dataclass(frozen=True)
class WorkerFacts:
    name: str
    uptime_seconds: float
    processes: int = 0
    process_restarts: int = 0
    memory_mb: int = 0
    tasks: list[TaskFacts] = field(default_factory=list)
    report_age_seconds: float = 0
    frozen_seconds: float | None = None  # For how long its parent has been stopped by a signal.

    @property
    def is_report_late(self) -> bool:
        return self.report_age_seconds > _LATE_REPORT_SECONDS


@dataclass(frozen=True)
class SilentWorker:
    name: str
    seconds: float


@dataclass(frozen=True)
class Death:
    age: float
    cause: str
    sentence: str
    was_idle: bool = False


@dataclass(frozen=True)
class LaneFacts:
    lane: Lane
    work: Work = field(default_factory=Work)
    workers: list[WorkerFacts] = field(default_factory=list)
    worker_starts_last_day: int = 0
    # Recent ones, newest first.
    task_deaths: list[Death] = field(default_factory=list)
    worker_deaths: list[Death] = field(default_factory=list)
    last_worker_seconds: float | None = None
    last_work_seconds: float | None = None
    last_tick_seconds: float | None = None
    broker_messages: int | None = None
    broker_error: str = ""
    key_troubles: list[str] = field(default_factory=list)
    # Not known to have ended, and not replaced.
    silent_workers: list[SilentWorker] = field(default_factory=list)

    @property
    def is_behind(self) -> bool:
        return self.work.oldest_wait_seconds > self.lane.patience

    @property
    def growth_per_second(self) -> float:
        return self.work.arrivals_per_second - self.work.completions_per_second

    @property
    def trend(self) -> str:
        # What a team's share holds back is a backlog too, though the lane is not behind.
        if not (self.is_behind or (self.work.throttled_teams and self.work.overdue_slots)):
            return "steady"
        draining = self.growth_per_second <= 0 < self.work.completions_per_second
        return "draining" if draining else "growing"

    @property
    def memory_mb(self) -> int:
        return sum(worker.memory_mb for worker in self.workers)


@dataclass(frozen=True)
class LaneHealth:
    facts: LaneFacts
    problems: list[str]

    @property
    def queue(self) -> str:
        return self.facts.lane.queue

    @property
    def healthy(self) -> bool:
        return not self.problems

    @property
    def is_contained(self) -> bool:
        """Whether all that is wrong concerns only some teams."""
        return self.problems == self.facts.work.contained_troubles

    def as_json(self) -> dict[str, Any]:
        facts = self.facts
        return {
            "queue": self.queue,
            "healthy": self.healthy,
            "problems": self.problems,
            **{name: value for name, value in asdict(facts.work).items() if "troubles" not in name},
            "trend": facts.trend,
            "workers": [asdict(worker) for worker in facts.workers],
            "worker_starts_last_day": facts.worker_starts_last_day,
            "last_work_seconds": facts.last_work_seconds,
            "last_tick_seconds": facts.last_tick_seconds,
            "broker_messages": facts.broker_messages,
        }
