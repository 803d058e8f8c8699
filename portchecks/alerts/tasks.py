from celery import shared_task

from monitoring.lanes import ALERTS
from portchecks.alerts import incidents, sending, waking


@shared_task(name=waking.DELIVER_TASK)
def deliver() -> None:
    incidents.close_unwatched()
    if sending.drain(ALERTS.deadline):
        waking.wake()
