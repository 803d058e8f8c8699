"""The system check that rejects limits which contradict each other."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from django.conf import settings
from django.core.checks import Error

from monitoring.hosts import is_address
from monitoring.lanes import (
    LANES,
    LONGEST_BATCH_SECONDS,
    PROBE_LANES,
    Lane,
)
from portchecks.operations.memory_plan import SHARED_MB

LANES_TAG = "lanes"


def check_lanes(**_: Any) -> list[Error]:
    found = [sentence for lane in LANES.values() for sentence in contradictions(lane)]
    found += [
        f"Beat sends {name!r} to a queue that is no lane."
        for name, entry in settings.CELERY_BEAT_SCHEDULE.items()
        if entry["options"].get("queue") not in LANES
    ]
    if settings.PORTCHECKS_KEEP_HOURLY_DAYS > settings.PORTCHECKS_KEEP_HISTORY_DAYS:
        found.append("PORTCHECKS_KEEP_HOURLY_DAYS is longer than PORTCHECKS_KEEP_HISTORY_DAYS.")
    found += [
        f"The canary {host} is outside PORTCHECKS_ALLOWED_NETWORKS, so it could never answer."
        for host, _port in settings.PORTCHECKS_CANARIES
        if is_address(host) and not settings.PORTCHECKS_ALLOWED_NETWORKS.allows(host)
    ]
    return [Error(sentence, id="portchecks.E001") for sentence in found]


def contradictions(lane: Lane) -> Iterator[str]:
    rising = [
        ("task's own deadline", lane.deadline),
        ("soft time limit", lane.soft_time_limit),
        ("hard time limit", lane.hard_time_limit),
        ("lease", lane.lease),
        ("redelivery time", settings.CELERY_BROKER_TRANSPORT_OPTIONS["visibility_timeout"]),
    ]
    if lane.queue in {each.queue for each in PROBE_LANES}:
        rising.insert(0, ("longest batch", LONGEST_BATCH_SECONDS))
    for (first, shorter), (second, longer) in pairwise(rising):
        if longer <= shorter:
            yield (
                f"{lane.queue}: the {second} ({longer:g} s) must be longer than "
                f"the {first} ({shorter:g} s)."
            )
    if lane.memory_limit_mb <= (busy_mb := SHARED_MB + lane.process_mb):
        yield (
            f"{lane.queue}: the memory limit ({lane.memory_limit_mb} MB) must be above "
            f"the size of a busy process ({busy_mb} MB)."
        )
