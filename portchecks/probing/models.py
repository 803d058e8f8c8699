"""Batches, ticks, throttles and cached names, and the summaries of what was probed."""

from typing import Self

from django.db import models

from monitoring.clock import now_ms
from monitoring.shares import Limit
from portchecks.accounts.models import Team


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
    # A slot before this was passed over by an earlier tick, so its lateness is not the lane's.
    backlog_before_ms = models.BigIntegerField(default=0, db_default=0)
    attempts = models.SmallIntegerField(default=0)
    # Each tick adds one, and the process that runs the batch keeps setting it back to zero.
    silent_ticks = models.SmallIntegerField(default=0)
    worker = models.CharField(max_length=200, blank=True)
    created_ms = models.BigIntegerField()
    sent_ms = models.BigIntegerField()
    started_ms = models.BigIntegerField(null=True)
    finished_ms = models.BigIntegerField(null=True)

    probes = models.IntegerField(default=0)
    # Those of them that were made between slots.
    extras = models.IntegerField(default=0, db_default=0)
    missed = models.BigIntegerField(default=0)
    # Regular slots by `monitoring.lateness` bucket, but for those that their own team held back.
    lateness = models.JSONField(default=dict)
    # Probes that the prober could not make, by `Reason`.
    faults = models.JSONField(default=dict)
    lookups = models.IntegerField(default=0)
    # Results whose lookup failed by the resolver's fault.
    failed_lookups = models.IntegerField(default=0)

    objects = BatchQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "batches"
        indexes = (models.Index(fields=("queue", "finished_ms"), name="batch_finished"),)

    def __str__(self) -> str:
        return f"batch {self.pk} of {self.size} probes"


class Assignment(models.Model):
    """An agent's share of one tick. A probe's number is its place in `entries`."""

    # No constraint, so that revoking an agent cannot hold up a tick.
    agent = models.ForeignKey(
        "inventory.Agent", models.CASCADE, related_name="assignments", db_constraint=False
    )
    queue = models.CharField(max_length=32)
    created_ms = models.BigIntegerField()
    entries = models.JSONField()  # As in a batch.
    # Once it is leased: the revision that each probe asks about, or null if it was left out.
    revisions = models.JSONField(null=True)
    answered = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"Assignment {self.pk}"


class Ballot(models.Model):
    """The votes on one check, where its location has several members."""

    port_check = models.OneToOneField(
        "inventory.Check", models.CASCADE, primary_key=True, related_name="ballot"
    )
    revision = models.IntegerField()
    # JSON: the votes that wait for others, and when the first of them stops waiting.
    rounds = models.TextField()
    closes_ms = models.BigIntegerField(null=True)
    # JSON: who saw what in the last round that was decided, and whether they disagreed.
    views = models.TextField()
    is_split = models.BooleanField()

    class Meta:
        indexes = (
            models.Index(
                fields=("closes_ms",),
                condition=models.Q(closes_ms__isnull=False),
                name="ballot_open",
            ),
        )

    def __str__(self) -> str:
        return f"Ballot on check {self.pk}"


class LaneTick(models.Model):
    """The last time that a lane claimed its due checks."""

    queue = models.CharField(max_length=32, primary_key=True)
    at_ms = models.BigIntegerField(default=0)
    took_ms = models.IntegerField(default=0)
    # What is due before this and still on the schedule waits for its own team, not for the lane.
    claimed_until_ms = models.BigIntegerField(default=0, db_default=0)

    def __str__(self) -> str:
        return self.queue


class ThrottleQuerySet(models.QuerySet["Throttle"]):
    def current(self, now: int | None = None) -> Self:
        now = now or now_ms()
        return self.filter(at_ms__gte=now - Throttle.LASTS_MS, at_ms__lte=now + Throttle.LASTS_MS)


class Throttle(models.Model):
    """The latest spell in which one limit held back one team's probes on one lane.

    It has no foreign key, so that no edit or deletion of the team can hold up a tick.
    """

    LASTS_MS = 30_000

    pk = models.CompositePrimaryKey("team_id", "queue", "limit")
    team_id = models.BigIntegerField()
    queue = models.CharField(max_length=32)
    limit = models.CharField(max_length=10)  # A `monitoring.shares.Limit`.
    since_ms = models.BigIntegerField()
    at_ms = models.BigIntegerField()

    objects = ThrottleQuerySet.as_manager()

    def __str__(self) -> str:
        return f"Team {self.team_id} on {self.queue}: {self.limit}"

    @property
    def cause(self) -> Limit:
        return Limit(self.limit)


class ResolvedName(models.Model):
    """A DNS answer until its TTL ends. A server's ports fall to different processes and hosts."""

    pk = models.CompositePrimaryKey("host", "family")
    host = models.CharField(max_length=253)
    family = models.CharField(max_length=4)
    addresses = models.TextField()
    expires_ms = models.BigIntegerField()

    def __str__(self) -> str:
        return self.host


class Summary(models.Model):
    """What one check's probes came to in one hour or one UTC day, counted from the epoch.

    The key starts with the period, so that writing and pruning touch only the ends of the index.
    There is no foreign key, which would need a second index: a deleted check's rows age out.
    """

    pk = models.CompositePrimaryKey("period", "port_check_id")
    port_check_id = models.BigIntegerField()
    connect_total_us = models.BigIntegerField()
    period = models.IntegerField()
    probes = models.IntegerField()
    deviations = models.IntegerField()
    unknowns = models.IntegerField()
    missed = models.IntegerField()
    connects = models.IntegerField()

    class Meta:
        abstract = True


class HourlySummary(Summary):
    def __str__(self) -> str:
        return f"Check {self.port_check_id} in hour {self.period}"


class DailySummary(Summary):
    def __str__(self) -> str:
        return f"Check {self.port_check_id} on day {self.period}"


class FormerPort(models.Model):
    """A port that a check watched until it was given another. What came before is that port's."""

    port_check = models.ForeignKey("inventory.Check", models.CASCADE, related_name="former_ports")
    port = models.PositiveIntegerField()
    until_ms = models.BigIntegerField()
    # The tallies of that hour and that day up to then, since their summaries hold both ports.
    hour_tally = models.JSONField()
    day_tally = models.JSONField()

    def __str__(self) -> str:
        return f"Check {self.port_check_id} once watched port {self.port}"


class RollupCursor(models.Model):
    """How far hours have been rolled up into days. There is one row."""

    day = models.IntegerField()
    after_check_id = models.BigIntegerField(default=0)

    class Meta:
        db_table = "probing_summingcursor"

    def __str__(self) -> str:
        return f"Day {self.day}, after check {self.after_check_id}"


class Punctuality(models.Model):
    """How many of a team's slots in one hour fell into one `monitoring.lateness` bucket."""

    MISSED = -1

    pk = models.CompositePrimaryKey("team_id", "hour", "bucket_ms")
    team = models.ForeignKey(Team, models.CASCADE, db_index=False, db_constraint=False)
    hour = models.IntegerField(db_index=True)
    bucket_ms = models.IntegerField()
    slots = models.BigIntegerField()

    def __str__(self) -> str:
        return f"Team {self.team_id} in hour {self.hour}"
