"""The product with short limits on one lane, and a task that dies in any way it is asked to."""

import ctypes
import mmap
import os
import signal
import sys
import tempfile
import time
from dataclasses import replace

from config.celery import app
from monitoring.lanes import ALERTS, LANES

LANES[ALERTS.queue] = replace(ALERTS, deadline=1, soft_time_limit=3, hard_time_limit=6)


def sleep_for_ever():
    time.sleep(3600)


def ignore_the_soft_limit():
    while True:
        ctypes.CDLL(None).system(b"exec sleep 8")


def pass_the_memory_limit():
    """Each mapping of the one megabyte counts. Filling 200 new ones can outlast the soft limit."""
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(bytes(1 << 20))
        flags = mmap.MAP_SHARED | mmap.MAP_POPULATE
        mappings = [mmap.mmap(file.fileno(), 0, flags, mmap.PROT_READ) for _ in range(200)]
    for mapping in mappings:
        mapping.close()


DEATHS = {
    "soft": sleep_for_ever,
    "hard": ignore_the_soft_limit,
    "frozen": lambda: os.kill(os.getpid(), signal.SIGSTOP),
    "memory": pass_the_memory_limit,
    "signal": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "exception": lambda: {}["port"],
}


@app.task(name="die")
def die(how):
    DEATHS[how]()


if __name__ == "__main__":
    for how in sys.argv[1:]:
        app.send_task("die", [how], queue=ALERTS.queue, expires=-1 if how == "late" else None)
