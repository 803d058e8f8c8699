"""From a lane's facts to sentences that say what is wrong. docs/lane-health.md has the cures."""

from collections.abc import Iterator, Sequence

from monitoring.formatting import span
from monitoring.lanes import TICK_SECONDS
from portchecks.operations.health.facts import Death, LaneFacts
from portchecks.operations.models import Failure, Worker

BEAT_SILENT_SECONDS = 20
STALLED_SECONDS = 30
LOOP_DEATHS = 3
_WORKING_SECONDS = 2 * TICK_SECONDS
# A task that hangs until its hard limit, over and over, dies about once in this time.
_LOOP_GAP_SECONDS = 120
# Every tick fails while the database is away. That is over as soon as ticks succeed again.
_EXCEPTION_GAP_SECONDS = 12
_AT_THE_LIMIT = "It is killed if it reaches the hard time limit."


def diagnose(facts: LaneFacts) -> list[str]:
    work = facts.work
    is_unused = not (facts.workers or work.waiting or work.scheduled or work.running)
    if facts.lane.is_optional and is_unused:
        return []
    return [
        *facts.key_troubles,
        *_flow(facts),
        *_crash_loops(facts),
        *_frozen_workers(facts),
        *_overdue_tasks(facts),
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
        yield _no_reports(facts) if facts.silent_workers else _no_consumer(facts)
    elif ticking:
        idle = max(worker.uptime_seconds for worker in facts.workers)
        if facts.last_work_seconds is not None:
            idle = min(idle, facts.last_work_seconds)
        if idle > STALLED_SECONDS:
            yield f"Stalled: a worker is up and beat is ticking, but no work done for {span(idle)}."


def _no_consumer(facts: LaneFacts) -> str:
    seen = facts.last_worker_seconds
    last = "" if seen is None else f" The last was seen {span(seen)} ago."
    return (
        f"No consumer: no worker serves this lane.{last} "
        f"Start `celery -A config worker -Q {facts.lane.queue}`."
    )


def _no_reports(facts: LaneFacts) -> str:
    worker, worked = facts.silent_workers[0], facts.last_work_seconds
    silence = f"Silent worker: {worker.name} has not reported for {span(worker.seconds)}"
    if worked is not None and worked <= _WORKING_SECONDS:
        return f"{silence}, yet the lane did work {span(worked)} ago. Its monitor may be frozen."
    return (
        f"{silence}. It may be frozen, cut off from the database, or gone. "
        f"If it is gone, start `celery -A config worker -Q {facts.lane.queue}`."
    )


def _crash_loops(facts: LaneFacts) -> Iterator[str]:
    raised = [death for death in facts.task_deaths if death.cause == Failure.Cause.EXCEPTION]
    ended = [death for death in facts.task_deaths if death.cause != Failure.Cause.EXCEPTION]
    any_silent = any(death.cause == Worker.Ending.SILENT for death in facts.worker_deaths)
    of_workers = "workers died or went silent" if any_silent else "workers died"
    any_idle = any(death.was_idle for death in ended)
    of_pool = "tasks or idle processes died" if any_idle else "tasks were killed"
    yield from _loop(of_workers, facts.worker_deaths, _LOOP_GAP_SECONDS)
    yield from _loop(of_pool, ended, _LOOP_GAP_SECONDS)
    yield from _loop("tasks failed", raised, _EXCEPTION_GAP_SECONDS)


def _loop(what: str, deaths: Sequence[Death], gap: float) -> Iterator[str]:
    if len(deaths) >= LOOP_DEATHS and deaths[0].age <= gap:
        yield (
            f"Crash loop: {len(deaths)} {what}, the first of them {span(deaths[-1].age)} ago. "
            f"The latest: {deaths[0].sentence}"
        )


def _frozen_workers(facts: LaneFacts) -> Iterator[str]:
    for worker in facts.workers:
        if (seconds := worker.frozen_seconds or 0) >= _WORKING_SECONDS:
            yield (
                f"Frozen: the main process of {worker.name} has been stopped by a signal for "
                f"{span(seconds)}, so it starts no task. SIGCONT lets it go on."
            )


def _overdue_tasks(facts: LaneFacts) -> Iterator[str]:
    for worker in facts.workers:
        for task in worker.tasks:
            if task.seconds <= facts.lane.deadline + 1:
                continue
            ran = f"{task.task}({task.subject}) has run for {task.seconds:.0f} s on {worker.name}"
            if task.is_frozen:
                yield f"Frozen: {ran}, and its process is stopped by a signal. {_AT_THE_LIMIT}"
            else:
                yield f"Overdue: {ran}, past its deadline. {_AT_THE_LIMIT}"


def _backlog(facts: LaneFacts) -> Iterator[str]:
    if facts.is_behind:
        work, rate = facts.work, round(abs(facts.growth_per_second), 1)
        trend = f" {facts.trend} by {rate:,} {work.unit} a second over the last minute"
        yield (
            f"Backlog{trend if rate else ''}: "
            f"{work.waiting:,} waiting, the oldest for {span(work.oldest_wait_seconds)}."
        )
