from celery import shared_task

from portchecks.operations import housekeeping


# Stored schedules and queued messages know a task by its name.
@shared_task(name="probing.keep_history")
def keep_history() -> None:
    housekeeping.keep_history()
