from celery import shared_task

from portchecks.sweeps import running, upkeep


@shared_task(name="sweeps.tick")
def tick() -> None:
    upkeep.keep_up()
    running.advance()


@shared_task(name="sweeps.advance")
def advance() -> None:
    running.advance()
