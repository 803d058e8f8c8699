"""From a lane's facts to sentences that say what is wrong. docs/lane-health.md has the cures."""

from collections.abc import Iterator, Sequence

from monitoring.formatting import span
from portchecks.operations.health.facts import Death, LaneFacts
from portchecks.operations.models import Failure

BEAT_SILENT_SECONDS = 20
STALLED_SECONDS = 30
LOOP_DEATHS = 3
# A task that hangs until its hard limit, over and over, dies about once in this time.
_LOOP_GAP_SECONDS = 120
# Every tick fails while the database is away. That is over as soon as ticks succeed again.
_EXCEPTION_GAP_SECONDS = 12


def diagnose(facts: LaneFacts) -> list[str]:
    work = facts.work
    is_unused = not (facts.workers or work.waiting or work.scheduled or work.running)
    if facts.lane.is_optional and is_unused:
        return []
    return [
        *_flow(facts),
        *_crash_loops(facts),
        *_frozen_tasks(facts),
        *_backlog(facts),
        *facts.work.troubles,
        *facts.work.contained_troubles,
    ]


def _flow(facts: LaneFacts) -> Iterator[str]:
    """Beat, the broker and the worker, in the order in which a tick passes them."""
    ticking = False
    if facts.last_tick_seconds is None:
        yield "Beat is silent: it has never sent a tick. Start `celery -A config beat`."
    elif facts.last_tick_seconds > BEAT_SILENT_SECONDS:
        yield f"Beat is silent: its last tick was {span(facts.last_tick_seconds)} ago."
    elif facts.broker_error:
        yield f"Beat cannot reach the broker: {facts.broker_error}"
    else:
        ticking = True

    if not facts.workers:
        seen = facts.last_worker_seconds
        last = "" if seen is None else f" The last was seen {span(seen)} ago."
        yield (
            f"No consumer: no worker serves this lane.{last} "
            f"Start `celery -A config worker -Q {facts.lane.queue}`."
        )
    elif ticking:
        idle = max(worker.uptime_seconds for worker in facts.workers)
        if facts.last_work_seconds is not None:
            idle = min(idle, facts.last_work_seconds)
        if idle > STALLED_SECONDS:
            yield f"Stalled: a worker is up and beat is ticking, but no work done for {span(idle)}."


def _crash_loops(facts: LaneFacts) -> Iterator[str]:
    raised = [death for death in facts.task_deaths if death.cause == Failure.Cause.EXCEPTION]
    killed = [death for death in facts.task_deaths if death.cause != Failure.Cause.EXCEPTION]
    yield from _loop("workers died", facts.worker_deaths, _LOOP_GAP_SECONDS)
    yield from _loop("tasks were killed", killed, _LOOP_GAP_SECONDS)
    yield from _loop("tasks failed", raised, _EXCEPTION_GAP_SECONDS)


def _loop(what: str, deaths: Sequence[Death], gap: float) -> Iterator[str]:
    if len(deaths) >= LOOP_DEATHS and deaths[0].age <= gap:
        yield (
            f"Crash loop: {len(deaths)} {what} in the last {span(deaths[-1].age)}. "
            f"The latest: {deaths[0].sentence}"
        )


def _frozen_tasks(facts: LaneFacts) -> Iterator[str]:
    for worker in facts.workers:
        for task in worker.tasks:
            if task.seconds > facts.lane.deadline + 1:
                yield (
                    f"Frozen: {task.task}({task.subject}) has run for {task.seconds:.0f} s on "
                    f"{worker.name}. It is killed at {facts.lane.hard_time_limit} s."
                )


def _backlog(facts: LaneFacts) -> Iterator[str]:
    if facts.is_behind:
        work = facts.work
        yield (
            f"Backlog {facts.trend} by {abs(facts.growth_per_second):,.1f} {work.unit} a second: "
            f"{work.waiting:,} waiting, the oldest for {span(work.oldest_wait_seconds)}."
        )
