from celery import shared_task

from portchecks.sweeps import periodic, running


@shared_task(name="sweeps.tick")
def tick() -> None:
    periodic.run_due()
    running.advance()


@shared_task(name="sweeps.advance")
def advance() -> None:
    running.advance()
