import uuid

from django.db import models


class Failure(models.Model):
    """The death of a task, or of a pool process between tasks (then `task` is empty).

    Only expired tasks share a row: an outage leaves thousands, so those of one name that a worker
    discards in a burst are one row with their `count`. Sum `count` rather than counting rows.
    """

    class Cause(models.TextChoices):
        SOFT_LIMIT = "soft_limit", "soft time limit"
        HARD_LIMIT = "hard_limit", "hard time limit"
        # The task itself finished; its process had grown past the lane's limit and was replaced.
        MEMORY_RECYCLE = "memory_recycle", "memory recycle"
        OOM = "oom", "kernel out-of-memory kill"
        SIGNAL = "signal", "signal"
        EXIT = "exit", "process exit"
        WORKER_LOST = "worker_lost", "death of the whole worker"
        # The task never started: its message waited for longer than it was of use.
        EXPIRED = "expired", "expiry"
        EXCEPTION = "exception", "exception"

    # Chosen by the worker, so that a write which is tried again stores one row.
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    at_ms = models.BigIntegerField(db_index=True)
    queue = models.CharField("lane", max_length=32)
    task = models.CharField(max_length=200, blank=True)
    subject = models.CharField("worked on", max_length=200, blank=True)
    ran_ms = models.BigIntegerField(null=True)  # Null if no task was running.
    cause = models.CharField(max_length=16, choices=Cause)
    # One line, such as "SIGSEGV" or "KeyError: 'port'".
    summary = models.CharField(max_length=300, blank=True)
    # The traceback, or the stack of every thread where the task hung.
    detail = models.TextField(blank=True)
    count = models.IntegerField(default=1)
    # The node name and the pool process. No foreign key: either table is pruned on its own.
    worker = models.CharField(max_length=200)
    pid = models.IntegerField(null=True)

    def __str__(self) -> str:
        return f"{self.task or 'an idle process'}: {self.get_cause_display()}"

    @property
    def sentence(self) -> str:
        what = f"{self.task}({self.subject})" if self.task else f"idle process {self.pid}"
        if self.cause == self.Cause.EXPIRED:
            return f"{self.queue}: {what} expired before it started, {self.count} time(s)."
        ran = "" if self.ran_ms is None else f" after {self.ran_ms / 1000:.1f} s"
        why = ": ".join(filter(None, [self.get_cause_display(), self.summary]))
        return f"{self.queue}: {what} ended{ran}. Cause: {why}"
