from typing import Any

from celery import shared_task

from portchecks.probing import running


@shared_task(name="probing.run_batch", bind=True)
def run_batch(task: Any, batch_id: int) -> None:
    running.run_batch(batch_id, task.request.hostname)
