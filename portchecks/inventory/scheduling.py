"""Keeps each check's schedule and state in step with what users ask for.

Call these inside the transaction that changes the checks. Each takes state rows before schedule
rows, as recording does, so that the two cannot deadlock.
"""

from collections.abc import Iterator, Sequence

from django.db import transaction
from django.db.models import F, QuerySet

from monitoring.clock import now_ms
from monitoring.slots import STALE_AFTER_MS, first_probe_ms, next_slot_ms
from monitoring.verdict import Verdict
from portchecks.inventory import bulk
from portchecks.inventory.models import Check, CheckState, Schedule, StateChange

_PIECE = 2000


def start(checks: Sequence[Check]) -> None:
    """Schedule checks that were just created."""
    for piece in _pieces(checks):
        _plan(piece)


def restart(checks: Sequence[Check], *, forget_verdict: bool) -> None:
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
    for piece in _pieces(checks):
        ids = [check.pk for check in piece]
        if forget_verdict:
            _end_verdicts(ids)
        CheckState.objects.filter(pk__in=ids).update(
            revision=F("revision") + 1, **(forgotten if forget_verdict else {})
        )
        Schedule.objects.filter(pk__in=ids).delete()
        _plan(piece)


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


def _pieces(checks: Sequence[Check]) -> Iterator[Sequence[Check]]:
    return (checks[at : at + _PIECE] for at in range(0, len(checks), _PIECE))
