"""Drain the outbox: lease a row, send it, and only then mark it."""

import logging
import time
from collections import deque
from contextlib import closing
from datetime import timedelta

from celery.exceptions import SoftTimeLimitExceeded
from django.utils import timezone

from portchecks.alerts import outbox
from portchecks.alerts.failures import Refused, TryAgain, Unavailable
from portchecks.alerts.mail.compose import compose
from portchecks.alerts.mail.transport import Mailer
from portchecks.alerts.models import Delivery

logger = logging.getLogger(__name__)

# With a slow mail server, a team's turn ends by the clock rather than by the count.
SECONDS_PER_TURN = 1
_WHILE_ALERT_IS_SENT = timedelta(seconds=1)


def drain(seconds: float) -> bool:
    """Send what is due, starting nothing after `seconds`. Return whether time ran out first."""
    deadline = time.monotonic() + seconds
    outbox.follow_clock_back()
    turns = outbox.Turns()
    with closing(Mailer()) as mailer:
        while time.monotonic() < deadline:
            leased = turns.lease_next()
            if not leased:
                return False
            try:
                _take_turn(leased, mailer, min(deadline, time.monotonic() + SECONDS_PER_TURN))
            except Unavailable as error:
                outbox.retry_all_later(str(error))
                return False
    return True


def _take_turn(leased: list[Delivery], mailer: Mailer, ends_at: float) -> None:
    untried = deque(leased)
    try:
        while untried:
            _deliver(untried[0], mailer)
            untried.popleft()
            if time.monotonic() >= ends_at:
                break
    finally:
        outbox.release(untried)


def _deliver(delivery: Delivery, mailer: Mailer) -> None:
    alert = _alert_before(delivery)
    if alert is None or alert.state == Delivery.State.SENT:
        _attempt(delivery, alert, mailer)
    elif alert.state != Delivery.State.WAITING:
        outbox.mark_skipped(delivery, "The alert never reached this recipient.")
    elif alert.lease:
        outbox.hold_until(delivery, timezone.now() + _WHILE_ALERT_IS_SENT)
    else:
        outbox.hold_until(delivery, max(alert.next_attempt_at, timezone.now()))


def _alert_before(delivery: Delivery) -> Delivery | None:
    """For a recovery, the alert that it follows, as it stands now."""
    if delivery.event == Delivery.Event.OPENED:
        return None
    return Delivery.objects.filter(
        incident=delivery.incident_id, event=Delivery.Event.OPENED, recipient=delivery.recipient
    ).first()


def _attempt(delivery: Delivery, alert: Delivery | None, mailer: Mailer) -> None:
    try:
        mailer.send(compose(delivery, in_reply_to=alert))
    except Unavailable:
        raise
    except Refused as error:
        outbox.mark_refused(delivery, str(error))
    except TryAgain as error:
        outbox.retry_later(delivery, str(error))
    except SoftTimeLimitExceeded:
        outbox.retry_later(delivery, "Sending did not end within the lane's time limit.")
        raise
    except Exception as error:  # A bug that one message meets must not stop the others.
        logger.exception("Could not send delivery %d", delivery.pk)
        outbox.retry_later(delivery, repr(error))
    else:
        outbox.mark_sent(delivery)
