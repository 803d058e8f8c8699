from typing import Self

from django.db import models


class BatchQuerySet(models.QuerySet["Batch"]):
    def unfinished(self) -> Self:
        return self.filter(finished_ms=None)


class Batch(models.Model):
    """Probes claimed for one task. This row is the truth; the message only wakes a worker."""

    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        GIVEN_UP = "given_up"

    queue = models.CharField(max_length=32)
    state = models.CharField(max_length=8, choices=State, default=State.WAITING)
    # [check id, due in ms] for each probe. Emptied when the batch finishes.
    entries = models.JSONField(default=list)
    size = models.IntegerField()
    on_demand = models.BooleanField(default=False)
    attempts = models.SmallIntegerField(default=0)
    # Each tick adds one, and the process that runs the batch keeps setting it back to zero.
    silent_ticks = models.SmallIntegerField(default=0)
    worker = models.CharField(max_length=200, blank=True)
    created_ms = models.BigIntegerField()
    sent_ms = models.BigIntegerField()
    started_ms = models.BigIntegerField(null=True)
    finished_ms = models.BigIntegerField(null=True)

    probes = models.IntegerField(default=0)
    missed = models.BigIntegerField(default=0)
    # Regular slots by `monitoring.lateness` bucket.
    lateness = models.JSONField(default=dict)
    # Probes that the prober could not make, by `Reason`.
    faults = models.JSONField(default=dict)
    lookups = models.IntegerField(default=0)
    failed_lookups = models.IntegerField(default=0)

    objects = BatchQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "batches"
        indexes = (models.Index(fields=("queue", "finished_ms"), name="batch_finished"),)

    def __str__(self) -> str:
        return f"batch {self.pk} of {self.size} probes"


class LaneTick(models.Model):
    """The last time that a lane claimed its due checks."""

    queue = models.CharField(max_length=32, primary_key=True)
    at_ms = models.BigIntegerField(default=0)
    took_ms = models.IntegerField(default=0)

    def __str__(self) -> str:
        return self.queue


class ResolvedName(models.Model):
    """A DNS answer until its TTL ends. A server's ports fall to different processes and hosts."""

    pk = models.CompositePrimaryKey("host", "family")
    host = models.CharField(max_length=253)
    family = models.CharField(max_length=4)
    addresses = models.TextField()
    expires_ms = models.BigIntegerField()

    def __str__(self) -> str:
        return self.host
