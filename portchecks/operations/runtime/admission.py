"""Decides from a worker's command line what it will be, or refuses to start it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from celery.concurrency import get_implementation
from celery.concurrency.prefork import TaskPool
from django.core.checks import run_checks

from monitoring.lanes import LANES, Lane
from portchecks.operations.checks import LANES_TAG, contradictions
from portchecks.operations.memory_plan import configured_lanes, plan_for_worker


class Refusal(Exception):
    pass


def admit(options: Mapping[str, Any]) -> Lane:
    """The lane as this worker will run it: the table's row, with the flags that were given."""
    lane = _only_lane(list(dict.fromkeys(options.get("queues") or ())))
    _refuse_other_pools(options)
    flags = {
        "concurrency": options.get("concurrency"),
        "soft_time_limit": options.get("soft_time_limit"),
        "hard_time_limit": options.get("time_limit"),
        "memory_limit_mb": (options.get("max_memory_per_child") or 0) // 1024,
    }
    given: dict[str, Any] = {name: value for name, value in flags.items() if value}
    lane = replace(lane, **given)
    errors = [*contradictions(lane), *(error.msg for error in run_checks(tags=[LANES_TAG]))]
    if errors:
        raise Refusal("\n".join(dict.fromkeys(errors)))
    if not (plan := plan_for_worker(lane)).fits:
        raise Refusal(str(plan))
    return lane


def _only_lane(queues: list[str]) -> Lane:
    if not queues:
        why = "It names no lane."
    elif unknown := [queue for queue in queues if queue not in LANES]:
        why = f"There is no lane named {unknown[0]!r}."
    elif len(queues) > 1:
        why = "It names more than one lane, so slow work on one would hold up the other."
    else:
        return next(lane for lane in configured_lanes() if lane.queue == queues[0])
    commands = "".join(f"\n  celery -A config worker -Q {queue}" for queue in LANES)
    raise Refusal(f"{why} Run one worker for each lane:{commands}")


def _refuse_other_pools(options: Mapping[str, Any]) -> None:
    if get_implementation(options.get("pool") or options.get("pool_cls") or "prefork") != TaskPool:
        raise Refusal("Only the prefork pool enforces time and memory limits. Leave out --pool.")
    if options.get("autoscale") or isinstance(options.get("concurrency"), str):
        raise Refusal("The memory plan needs a fixed number of processes. Give it with -c.")
    if options.get("beat"):
        raise Refusal("Beat must outlive any one lane. Run it apart: celery -A config beat")
    if options.get("exclude_queues"):
        raise Refusal("A worker serves the one lane in -Q. Leave out --exclude-queues.")
