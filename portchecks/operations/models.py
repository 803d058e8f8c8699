"""What workers, beat and the watchdog report of themselves."""

import uuid
from typing import NotRequired, Self, TypedDict

from django.db import models

from monitoring import clock


class RunningTask(TypedDict):
    task: str
    subject: str  # What it works on, such as "batch_id=17". Empty for a task without arguments.
    pid: int
    since_ms: int
    is_frozen: NotRequired[bool]  # Its process is stopped by a signal.


class WorkerQuerySet(models.QuerySet["Worker"]):
    def alive(self) -> Self:
        now, silent_after = clock.now_ms(), Worker.SILENT_AFTER_MS
        return self.filter(ended_ms=None, seen_ms__range=(now - silent_after, now + silent_after))


class Worker(models.Model):
    """One run of a lane's worker: the parent process and its pool. A restart is a new row.

    The row is rewritten every `REPORT_SECONDS`, also while the worker has lost its broker, so it
    proves presence and not work. Counts are totals since `started_ms`. When the monitor is frozen
    or dies with the worker, `seen_ms` stops. The watchdog ends the row once it knows of a death.
    """

    REPORT_SECONDS = 5
    SILENT_AFTER_MS = 20_000

    class Ending(models.TextChoices):
        STOPPED = "stopped", "was stopped"
        CRASHED = "crashed", "crashed"
        KILLED = "killed", "was killed"
        OOM = "oom", "was killed by the kernel for lack of memory"
        VANISHED = "vanished", "vanished"
        SILENT = "silent", "stopped reporting"  # It may come back, so it has no `ended_ms`.

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    queue = models.CharField(max_length=32)
    name = models.CharField(max_length=200)  # Celery's node name, as in `Batch.worker`.
    host = models.CharField(max_length=255)
    pid = models.IntegerField()
    pid_space = models.CharField(max_length=100, blank=True, db_default="")
    started_ms = models.BigIntegerField()
    seen_ms = models.BigIntegerField()
    ended_ms = models.BigIntegerField(null=True)
    ending = models.CharField(max_length=8, choices=Ending, blank=True)
    missed_round = models.BooleanField(default=False)  # The watchdog has found it silent.
    frozen_since_ms = models.BigIntegerField(null=True)  # The parent is stopped by a signal.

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

    objects = WorkerQuerySet.as_manager()

    class Meta:
        indexes = (models.Index(fields=("queue", "seen_ms"), name="worker_seen"),)

    def __str__(self) -> str:
        return f"{self.name} (pid {self.pid})"

    def is_alive(self, now_ms: int) -> bool:
        return self.ended_ms is None and abs(now_ms - self.seen_ms) <= self.SILENT_AFTER_MS


class Failure(models.Model):
    """The death of a task, or of a pool process between tasks (then `task` is empty).

    A worker's silence is recorded too, although nothing may have died.

    Only expired tasks share a row: an outage leaves thousands, so those of one name that a worker
    discards in a burst are one row with their `count`. Sum `count` rather than counting rows.
    """

    VANISHED = "the worker vanished; this was its last report"  # A `summary`.

    class Cause(models.TextChoices):
        SOFT_LIMIT = "soft_limit", "soft time limit"
        HARD_LIMIT = "hard_limit", "hard time limit"
        # The task itself finished; its process had grown past the lane's limit and was replaced.
        MEMORY_RECYCLE = "memory_recycle", "memory recycle"
        OOM = "oom", "kernel out-of-memory kill"
        SIGNAL = "signal", "signal"
        EXIT = "exit", "process exit"
        WORKER_LOST = "worker_lost", "death of the whole worker"
        WORKER_SILENT = "worker_silent", "silence of a worker"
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
    # The longest that part or all of the worker stood still, while the task ran or just before.
    frozen_ms = models.BigIntegerField(default=0, db_default=0)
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
        if self.cause == self.Cause.WORKER_SILENT:
            return self._from_last_report("stopped reporting", self.summary)
        if self.summary == self.VANISHED:
            return self._from_last_report("vanished")
        ran = "" if self.ran_ms is None else f" after {self.ran_ms / 1000:.1f} s"
        why = ": ".join(filter(None, [self.get_cause_display(), self.summary]))
        if self.frozen_ms:
            why += f". Part or all of the worker had been frozen for {self.frozen_ms / 1000:.0f} s."
        return f"{self.queue}: {what} ended{ran}. Cause: {why}"

    def _from_last_report(self, verb: str, sequel: str = "") -> str:
        """Nobody saw what became of the task."""
        sentences = [f"{self.queue}: the worker {self.worker} {verb}."]
        if self.task:
            ran = f"{(self.ran_ms or 0) / 1000:.1f} s"
            sentences.append(f"At its last report, {self.task}({self.subject}) had run for {ran}.")
        return " ".join(filter(None, [*sentences, sequel]))


class BeatHeartbeat(models.Model):
    """Beat's last attempt to send to a lane."""

    queue = models.CharField(max_length=32, primary_key=True)
    at_ms = models.BigIntegerField()
    messages = models.IntegerField(null=True)  # What the broker already held for the lane.
    error = models.CharField(max_length=300, blank=True)

    class Meta:
        db_table = "operations_pulse"

    def __str__(self) -> str:
        return self.queue


class KeyReportQuerySet(models.QuerySet["KeyReport"]):
    def current(self) -> Self:
        now = clock.now_ms()
        return self.filter(seen_ms__range=(now - KeyReport.LASTS_MS, now + KeyReport.LASTS_MS))


class KeyReport(models.Model):
    """What one process last found of its own keys."""

    REPORT_SECONDS = 9
    LASTS_MS = 25_000

    process = models.CharField(max_length=400, primary_key=True)
    started_ms = models.BigIntegerField()
    seen_ms = models.BigIntegerField()
    secret_key_digest = models.CharField(max_length=16)
    unreadable = models.CharField(max_length=100, blank=True)  # Such as "2 channels".

    objects = KeyReportQuerySet.as_manager()

    def __str__(self) -> str:
        return self.process


class Alarm(models.Model):
    """What the watchdog last found on a lane, and what operators were last told of it."""

    queue = models.CharField(max_length=32, primary_key=True)
    healthy = models.BooleanField(default=True)
    since_ms = models.BigIntegerField(default=0)
    # What is wrong concerns only some teams, whose own pages say so.
    is_contained = models.BooleanField(default=False, db_default=False)
    told_healthy = models.BooleanField(default=True)

    def __str__(self) -> str:
        return self.queue


class WatchdogState(models.Model):
    """Lets one of several watchdogs do each round. There is one row."""

    next_round_ms = models.BigIntegerField(default=0)
    heartbeat_ms = models.BigIntegerField(default=0)
    # Written to learn whether the database takes writes, and never read.
    trial_ms = models.BigIntegerField(default=0, db_default=0)

    class Meta:
        db_table = "operations_watch"

    def __str__(self) -> str:
        return "The watchdog's turn"


class LaneSample(models.Model):
    """A lane in one minute, counted from the epoch, for the operators' charts."""

    pk = models.CompositePrimaryKey("minute", "queue")
    minute = models.IntegerField()
    queue = models.CharField(max_length=32)
    healthy = models.BooleanField()
    waiting = models.IntegerField()
    arrivals_per_second = models.FloatField()
    completions_per_second = models.FloatField()
    lateness_p99_ms = models.IntegerField(null=True)
    memory_mb = models.IntegerField()

    def __str__(self) -> str:
        return f"{self.queue} in minute {self.minute}"
