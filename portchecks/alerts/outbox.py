"""The outbox's bookkeeping: who holds a row, and what became of it. It knows nothing of mail."""

import logging
import random
import uuid
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F, Max, QuerySet
from django.utils import timezone

from monitoring.lanes import ALERTS
from portchecks.accounts.models import Team
from portchecks.alerts import retries
from portchecks.alerts.models import Delivery

logger = logging.getLogger(__name__)

ROWS_PER_TURN = 10
# Hosts' clocks differ a little. More than this is a step.
CLOCK_TOLERANCE = timedelta(seconds=2)


def waiting() -> QuerySet[Delivery]:
    return Delivery.objects.filter(state=Delivery.State.WAITING)


def due() -> QuerySet[Delivery]:
    return waiting().filter(next_attempt_at__lte=timezone.now())


class Turns:
    """Leases due rows, a few from each team in turn."""

    def __init__(self) -> None:
        # A task may end before its round does, so no team is always the first or the last.
        highest = Team.objects.aggregate(highest=Max("pk"))["highest"] or 0
        self._last_team = random.randint(0, highest)

    def lease_next(self) -> list[Delivery]:
        """The next team's oldest rows, now held by the caller. Empty when nothing is due."""
        while rows := _head_after(self._last_team) or _head_after(0):
            self._last_team = rows[0][0]
            if leased := _lease([pk for team, pk in rows if team == self._last_team]):
                return leased
        return []


def _head_after(team_id: int) -> list[tuple[int, int]]:
    # This is the order of the index `delivery_outbox`: one seek passes over a whole backlog.
    in_line = due().filter(team__gt=team_id).order_by("team_id", "next_attempt_at", "pk")
    return list(in_line.values_list("team_id", "pk")[:ROWS_PER_TURN])


def _lease(ids: list[int]) -> list[Delivery]:
    lease, now = uuid.uuid4(), timezone.now()
    chosen = Delivery.objects.filter(pk__in=ids)
    with transaction.atomic():
        # Still due, since another worker may have chosen the same rows. Skipping locked ones
        # keeps two workers from deadlocking.
        free = due().filter(pk__in=ids).select_for_update(skip_locked=True)
        chosen.filter(pk__in=list(free.values_list("pk", flat=True))).update(
            lease=lease, scheduled_at=now, next_attempt_at=now + timedelta(seconds=ALERTS.lease)
        )
    leased = chosen.filter(lease=lease).select_related("incident__port_check", "team")
    return list(leased.order_by("pk"))


def _held(delivery: Delivery) -> QuerySet[Delivery]:
    """The row, unless its lease has passed to another worker."""
    return Delivery.objects.filter(pk=delivery.pk, lease=delivery.lease)


def release(deliveries: Sequence[Delivery]) -> None:
    """Hand back untried rows of one turn, at the head of their team's line."""
    if deliveries:
        ids = [delivery.pk for delivery in deliveries]
        now = timezone.now()
        Delivery.objects.filter(pk__in=ids, lease=deliveries[0].lease).update(
            lease=None, scheduled_at=now, next_attempt_at=min(now, deliveries[0].created_at)
        )


def hold_until(delivery: Delivery, moment: datetime) -> None:
    _held(delivery).update(lease=None, scheduled_at=timezone.now(), next_attempt_at=moment)


def mark_sent(delivery: Delivery) -> None:
    # It was sent, whoever holds the lease by now.
    Delivery.objects.filter(pk=delivery.pk).update(
        state=Delivery.State.SENT, sent_at=timezone.now(), attempts=F("attempts") + 1, lease=None
    )
    logger.info("Sent: %s", _summary(delivery))


def mark_skipped(delivery: Delivery, why: str) -> None:
    _held(delivery).update(state=Delivery.State.SKIPPED, error=why, lease=None)
    logger.info("Skipped: %s. %s", _summary(delivery), why)


def mark_refused(delivery: Delivery, error: str) -> None:
    _held(delivery).update(
        state=Delivery.State.FAILED, attempts=F("attempts") + 1, error=error, lease=None
    )
    logger.error("Refused for good: %s. %s", _summary(delivery), error)


def retry_later(delivery: Delivery, error: str) -> None:
    if _count_failure(_held(delivery), delivery.attempts + 1, error):
        logger.warning("Will retry: %s. %s", _summary(delivery), error)


def retry_all_later(error: str) -> None:
    """Count a failed attempt for everything that is due: what failed would fail them all."""
    postponed = 0
    for attempts in list(due().values_list("attempts", flat=True).distinct()):
        with transaction.atomic():
            free = due().filter(attempts=attempts).select_for_update(skip_locked=True)
            rows = Delivery.objects.filter(pk__in=free.values("pk"))
            postponed += _count_failure(rows, attempts + 1, error, service_down=True)
    logger.warning("Cannot send; will retry %d message(s). %s", postponed, error)


def _count_failure(
    rows: QuerySet[Delivery], attempts: int, error: str, *, service_down: bool = False
) -> int:
    """Give up the rows that have had their day, and return how many others wait again."""
    now = timezone.now()
    failure = {"attempts": attempts, "error": error, "lease": None, "service_down": service_down}
    if attempts > retries.QUICK_ATTEMPTS:
        expired = rows.filter(created_at__lt=now - retries.GIVE_UP_AFTER)
        if given_up := expired.update(state=Delivery.State.FAILED, **failure):
            logger.error("Gave up %d message(s) after a day. %s", given_up, error)
    return rows.update(
        scheduled_at=now, next_attempt_at=now + retries.wait_after(attempts), **failure
    )


def follow_clock_back() -> None:
    """Restart each wait, or lease, that began at a time which is now in the future."""
    now = timezone.now()
    stranded = waiting().filter(scheduled_at__gt=now + CLOCK_TOLERANCE)
    if stranded.exists():
        moved = stranded.update(
            next_attempt_at=F("next_attempt_at") - F("scheduled_at") + now, scheduled_at=now
        )
        logger.warning("The clock stepped back; rescheduled %d message(s).", moved)


def _summary(delivery: Delivery) -> str:
    event = delivery.get_event_display().lower()
    return f"{event} for incident {delivery.incident_id} to {delivery.recipient}"
