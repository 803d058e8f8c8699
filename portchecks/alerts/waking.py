"""Wake the alerts lane ahead of beat. A wake-up that is lost costs one tick, and nothing else."""

import logging
import threading
from datetime import datetime

from celery import current_app
from django.db import transaction

from monitoring.lanes import TICK_SECONDS
from portchecks.alerts.models import Delivery

logger = logging.getLogger(__name__)

DELIVER_TASK = "alerts.deliver"
WINDOW_SECONDS = 2

_publishing = threading.Lock()


def wake_on_commit(now: datetime) -> None:
    """Wake the lane for the rows about to be queued, if they are the first of their window.

    Asking the database keeps all processes together to one wake-up in each window.
    """
    window_start = now.replace(second=now.second - now.second % WINDOW_SECONDS, microsecond=0)
    if not Delivery.objects.filter(created_at__range=(window_start, now)).exists():
        transaction.on_commit(wake, robust=True)


def wake() -> None:
    """Publish from a thread, one at a time, so that a hanging broker holds up no caller."""
    if not _publishing.locked():
        threading.Thread(target=_publish, name="wake-alerts", daemon=True).start()


def _publish() -> None:
    with _publishing:
        try:
            current_app.send_task(DELIVER_TASK, expires=TICK_SECONDS)
        except Exception as error:  # Each transport has errors of its own.
            logger.warning("Could not wake the alerts lane; beat will: %s", error)
