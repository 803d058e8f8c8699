"""Keeps each check's schedule and state in step with what users ask for.

The receivers run inside the transaction that changes the checks. Each takes state rows before
schedule rows, as recording does, so that the two cannot deadlock.
"""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.dispatch import receiver

from monitoring.clock import now_ms
from monitoring.slots import STALE_AFTER_MS, first_probe_ms, next_slot_ms
from monitoring.verdict import Verdict
from portchecks import bulk
from portchecks.inventory import signals
from portchecks.inventory.models import Check, CheckState, Schedule, StateChange


@receiver(signals.checks_added)
def start(checks: Sequence[Check], **_: Any) -> None:
    """Schedule checks that were just created."""
    for chunk in bulk.chunks(checks):
        _plan(chunk)


@receiver(signals.checks_edited)
def restart(checks: Sequence[Check], *, forget_verdict: bool, **_: Any) -> None:
    """Schedule edited, paused or resumed checks afresh. Their history stays.

    Forget the verdict when it no longer describes the check: after a pause, or a change of host,
    address family, port or expected state.
    """
    forgotten = {
        "confirmed": Verdict.PENDING,
        "latest": Verdict.PENDING,
        "streak": 0,
        "observed": "",
        "reason": "",
        "addresses": "",
        "connect_us": None,
    }
    for chunk in bulk.chunks(checks):
        ids = [check.pk for check in chunk]
        if forget_verdict:
            _end_verdicts(ids)
        CheckState.objects.filter(pk__in=ids).update(
            revision=F("revision") + 1, **(forgotten if forget_verdict else {})
        )
        Schedule.objects.filter(pk__in=ids).delete()
        _plan(chunk)


@receiver(signals.checks_deleting)
def stop(ids: Sequence[int], **_: Any) -> None:
    CheckState.objects.filter(pk__in=ids).delete()
    Schedule.objects.filter(pk__in=ids).delete()


@transaction.atomic
def request_probes(checks: QuerySet[Check]) -> int:
    """Make the unpaused ones due now, leaving their slots alone. Returns how many there are."""
    return make_due(Schedule.objects.filter(port_check__in=checks.values("pk")), now_ms())


def make_due(schedules: QuerySet[Schedule], due_ms: int) -> int:
    """Ask for one probe between slots."""
    in_lock_order = schedules.select_for_update(no_key=True).order_by("pk").values("pk")
    return Schedule.objects.filter(pk__in=in_lock_order).update(extra_due_ms=due_ms)


def _end_verdicts(ids: Sequence[int]) -> None:
    judged = CheckState.objects.filter(pk__in=ids).exclude(confirmed=Verdict.PENDING)
    rows = [(pk, now_ms(), Verdict.PENDING.value) for pk in judged.values_list("pk", flat=True)]
    bulk.insert(StateChange, ("port_check_id", "at_ms", "verdict"), rows)


def _plan(checks: Sequence[Check]) -> None:
    now = now_ms()
    states, schedules = [], []
    for check in checks:
        slot = next_slot_ms(check.pk, check.interval, now)
        first = first_probe_ms(check.pk, check.interval, now)
        states.append((check.pk, slot - check.interval * 1000, first + STALE_AFTER_MS))
        if not check.paused:
            schedules.append((check.pk, check.interval, slot, first if first < slot else None))
    timing = ("last_slot_ms", "fresh_until_ms")
    bulk.insert(CheckState, ("port_check_id", *timing), states, or_update=timing)
    bulk.insert(Schedule, ("port_check_id", "interval", "next_slot_ms", "extra_due_ms"), schedules)
