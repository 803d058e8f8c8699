"""Drain the outbox: lease a message, send it, and only then mark it.

This thread keeps the books. Each message is sent from a thread of its own, so a channel that
hangs costs a socket and delays no other.
"""

import logging
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from monitoring.lanes import ALERTS
from portchecks.accounts import vault
from portchecks.alerts.channels import KINDS
from portchecks.alerts.channels.failures import Refused, TryAgain
from portchecks.alerts.delivery import channel_health, outbox
from portchecks.alerts.delivery.composing import message_for
from portchecks.alerts.delivery.grouping import gather
from portchecks.alerts.delivery.outbox import Parcel
from portchecks.alerts.models.channel import MEMBERS

logger = logging.getLogger(__name__)

MAX_IN_FLIGHT = 128
MAX_MAILS_IN_FLIGHT = 8  # They all go to one server.
_LOOK_SECONDS = 0.25

InFlight = dict[Future[str], Parcel]


def drain(seconds: float) -> None:
    """Start what falls due in the next `seconds`, and see it through."""
    started = time.monotonic()
    outbox.follow_clock_back()
    in_flight: InFlight = {}
    threads = ThreadPoolExecutor(MAX_IN_FLIGHT, "sending")
    try:
        while True:
            _start_due(threads, in_flight, until=started + max(seconds, ALERTS.deadline / 6))
            left = started + seconds - time.monotonic()
            if left <= 0 or not (in_flight or _is_due_within(left)):
                break
            _collect(in_flight)
        while in_flight and time.monotonic() < started + ALERTS.deadline - 1:
            _collect(in_flight)
    finally:
        threads.shutdown(wait=False)


def _is_due_within(seconds: float) -> bool:
    soon = timezone.now() + timedelta(seconds=seconds)
    return outbox.waiting().filter(next_attempt_at__lte=soon).exists()


def _start_due(threads: ThreadPoolExecutor, in_flight: InFlight, until: float) -> None:
    for line in outbox.due_lines():
        if len(in_flight) >= MAX_IN_FLIGHT or time.monotonic() > until:
            return
        mails = sum(KINDS[parcel.channel.kind].is_mail for parcel in in_flight.values())
        if KINDS[line.kind].is_mail and mails >= MAX_MAILS_IN_FLIGHT:
            continue
        if parcel := gather(line):
            try:
                settings, message = parcel.channel.settings, message_for(parcel)
            except vault.Unreadable as error:
                _record(parcel, TryAgain(str(error)))
            else:
                in_flight[threads.submit(KINDS[line.kind].send, settings, message)] = parcel
        # A message that is sent but not yet marked would be repeated if this process died.
        _collect(in_flight, 0)


def _collect(in_flight: InFlight, seconds: float = _LOOK_SECONDS) -> None:
    if not in_flight:
        time.sleep(seconds)
    for future in wait(in_flight, seconds, FIRST_COMPLETED).done:
        _record(in_flight.pop(future), future.exception())


@transaction.atomic
def _record(parcel: Parcel, error: BaseException | None) -> None:
    if error is None:
        outbox.mark_sent(parcel)
        return
    if not isinstance(error, Refused | TryAgain):
        # A bug that one message meets must not stop the others. Its text might hold a secret.
        logger.error("Could not send %s: %s", parcel, type(error).__name__)
        error = TryAgain(f"Portchecks failed to build the message ({type(error).__name__}).")
    channel_health.note_error(parcel.channel, str(error))
    if isinstance(error, TryAgain) and not outbox.has_had_its_day(parcel):
        outbox.retry_later(parcel, error)
        return
    outbox.mark_failed(parcel, str(error))
    # One member's dead mailbox is no reason to stop mailing the rest.
    if parcel.channel.kind != MEMBERS:
        channel_health.disable(parcel.channel)
