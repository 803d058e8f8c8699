import uuid
from typing import TypedDict

from django.db import models


class RunningTask(TypedDict):
    task: str
    subject: str  # What it works on, such as "batch_id=17". Empty for a task without arguments.
    pid: int
    since_ms: int


class Worker(models.Model):
    """One run of a lane's worker: the parent process and its pool. A restart is a new row.

    The row is rewritten every `REPORT_SECONDS`, also while the worker has lost its broker, so it
    proves presence and not work. Counts are totals since `started_ms`. When the monitor dies with
    the worker, `seen_ms` stops, and the watchdog ends the row later.
    """

    REPORT_SECONDS = 5
    SILENT_AFTER_MS = 20_000

    class Ending(models.TextChoices):
        STOPPED = "stopped", "was stopped"
        CRASHED = "crashed", "crashed"
        KILLED = "killed", "was killed"
        OOM = "oom", "was killed by the kernel for lack of memory"
        VANISHED = "vanished", "vanished"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    queue = models.CharField(max_length=32)
    name = models.CharField(max_length=200)  # Celery's node name, as in `Batch.worker`.
    host = models.CharField(max_length=255)
    pid = models.IntegerField()
    started_ms = models.BigIntegerField()
    seen_ms = models.BigIntegerField()
    ended_ms = models.BigIntegerField(null=True)
    ending = models.CharField(max_length=8, choices=Ending, blank=True)
    missed_round = models.BooleanField(default=False)  # The watchdog has found it silent.

    concurrency = models.IntegerField(default=0)
    # Proportional set size of the parent and all its children, up to a minute old.
    memory_bytes = models.BigIntegerField(null=True)
    # Pool processes that ended and had to be replaced, whatever the cause.
    child_restarts = models.IntegerField(default=0)
    # Tasks that returned, and tasks that started and died. An expired task is neither.
    tasks_finished = models.BigIntegerField(default=0)
    tasks_failed = models.BigIntegerField(default=0)
    last_finished_ms = models.BigIntegerField(null=True)
    # A `RunningTask` for each task under way at `seen_ms`, oldest first.
    running = models.JSONField(default=list)

    class Meta:
        indexes = (models.Index(fields=("queue", "seen_ms"), name="worker_seen"),)

    def __str__(self) -> str:
        return f"{self.name} (pid {self.pid})"

    def is_alive(self, now_ms: int) -> bool:
        return self.ended_ms is None and abs(now_ms - self.seen_ms) <= self.SILENT_AFTER_MS
