"""A task that only hangs. Workers load it with `--include`; run this module to send some."""

import sys
import time

from config.celery import app

_SECONDS = 10


@app.task(name="benchmarks.hang")
def hang() -> None:
    time.sleep(_SECONDS)


def send(queue: str, count: int) -> None:
    for _ in range(count):
        app.send_task(hang.name, queue=queue)


if __name__ == "__main__":
    send(sys.argv[1], int(sys.argv[2]))
