from celery import shared_task

from monitoring.lanes import TICK_SECONDS
from portchecks.alerts import incidents, routing, sending, upkeep


@shared_task(name="alerts.deliver")
def deliver() -> None:
    keep_up()
    sending.drain(TICK_SECONDS)
    upkeep.tell_owners()


def keep_up() -> None:
    """What happens to incidents by the clock, and not by a probe."""
    incidents.close_unwatched()
    incidents.settle_flapping()
    routing.queue_reminders()
