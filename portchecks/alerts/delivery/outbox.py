"""The outbox's bookkeeping: who holds a row, and what became of it. It knows no kind of channel."""

import logging
import uuid
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import F, Max, Min, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from monitoring.lanes import ALERTS
from portchecks.accounts.activity import touch
from portchecks.alerts.channels.failures import TryAgain, Unavailable
from portchecks.alerts.delivery import retries
from portchecks.alerts.models import Channel, Delivery

logger = logging.getLogger(__name__)

State = Delivery.State
# Hosts' clocks differ a little. More than this is a step.
CLOCK_TOLERANCE = timedelta(seconds=2)


class Line(NamedTuple):
    channel_id: int
    recipient: str
    kind: str

    def waiting(self) -> QuerySet[Delivery]:
        return waiting().filter(channel=self.channel_id, recipient=self.recipient)


class Parcel(NamedTuple):
    """Rows that one worker holds, to send as one message."""

    channel: Channel
    rows: Sequence[Delivery]
    message_id: uuid.UUID
    lease: uuid.UUID

    def held(self) -> QuerySet[Delivery]:
        """Its rows, unless the lease has passed to another worker."""
        return Delivery.objects.filter(message_id=self.message_id, lease=self.lease)

    def __str__(self) -> str:
        return f"{len(self.rows)} event(s) to {self.rows[0].recipient} (channel {self.channel.pk})"


def waiting() -> QuerySet[Delivery]:
    return Delivery.objects.filter(state=State.WAITING)


def due_lines() -> list[Line]:
    """Those that have failed least come first, and then those that have waited longest."""
    due = waiting().filter(next_attempt_at__lte=timezone.now()).exclude(channel=None)
    lines = due.values_list("channel", "recipient", "channel__kind").annotate(
        failed=Max("attempts"), since=Min("next_attempt_at")
    )
    return [Line(*line[:3]) for line in lines.order_by("failed", "since")]


def lease(channel: Channel, rows: Sequence[Delivery]) -> Parcel:
    """A message keeps its id for as long as nothing is added to it."""
    ids, now = {row.message_id for row in rows}, timezone.now()
    kept = ids.pop() if len(ids) == 1 else None
    parcel = Parcel(channel, rows, kept or uuid.uuid4(), uuid.uuid4())
    Delivery.objects.filter(pk__in=[row.pk for row in rows]).update(
        message_id=parcel.message_id,
        lease=parcel.lease,
        blocks_line=True,
        first_attempt_at=Coalesce("first_attempt_at", now),
        scheduled_at=now,
        next_attempt_at=now + timedelta(seconds=ALERTS.lease),
    )
    return parcel


@transaction.atomic
def mark_sent(parcel: Parcel) -> None:
    now, minutes = timezone.now(), parcel.channel.remind_minutes
    # It was sent, whoever holds the lease by now.
    rows = Delivery.objects.filter(pk__in=[row.pk for row in parcel.rows])
    rows.update(state=State.SENT, sent_at=now, attempts=F("attempts") + 1, lease=None)
    if minutes:
        rows.filter(event=Delivery.Event.OPENED).update(remind_at=now + timedelta(minutes=minutes))
    touch(parcel.channel.team_id)
    logger.info("Sent %s.", parcel)


def mark_failed(parcel: Parcel, error: str) -> None:
    parcel.held().update(state=State.FAILED, attempts=F("attempts") + 1, error=error, lease=None)
    logger.error("Gave up %s: %s", parcel, error)


def has_had_its_day(parcel: Parcel) -> bool:
    oldest = max(parcel.rows, key=lambda row: row.attempts)
    since = oldest.first_attempt_at or timezone.now()
    return (
        oldest.attempts > retries.QUICK_ATTEMPTS and timezone.now() - since > retries.GIVE_UP_AFTER
    )


def retry_later(parcel: Parcel, failure: TryAgain) -> None:
    now = timezone.now()
    wait = retries.wait_after(max(row.attempts for row in parcel.rows) + 1, failure.seconds)
    parcel.held().update(
        attempts=F("attempts") + 1,
        error=str(failure),
        service_down=isinstance(failure, Unavailable),
        lease=None,
        scheduled_at=now,
        next_attempt_at=now + wait,
    )
    logger.warning("Will retry %s: %s", parcel, failure)


def drop_waiting(channel: Channel, why: str) -> None:
    waiting().filter(channel=channel).update(state=State.SKIPPED, error=why, lease=None)


def send_again(rows: QuerySet[Delivery]) -> int:
    """For an operator. What failed gets another day, and what is backing off goes at once."""
    now = timezone.now()
    usable = rows.filter(channel__enabled=True, channel__confirmed=True, lease=None)
    fresh = {"next_attempt_at": now, "scheduled_at": now, "first_attempt_at": None}
    return usable.filter(state__in=[State.FAILED, State.WAITING], attempts__gt=0).update(
        state=State.WAITING, **fresh
    )


def follow_clock_back() -> None:
    """Restart each wait, or lease, that began at a time which is now in the future."""
    now = timezone.now()
    stranded = waiting().filter(scheduled_at__gt=now + CLOCK_TOLERANCE)
    if stranded.exists():
        moved = stranded.update(
            next_attempt_at=F("next_attempt_at") - F("scheduled_at") + now, scheduled_at=now
        )
        logger.warning("The clock stepped back; rescheduled %d event(s).", moved)
