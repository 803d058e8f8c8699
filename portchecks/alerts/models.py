import uuid
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from monitoring.observations import Reason
from portchecks.accounts.models import Team
from portchecks.inventory.models import Check


class IncidentQuerySet(models.QuerySet["Incident"]):
    def of(self, team: Team) -> Self:
        return self.filter(team=team)

    def unresolved(self) -> Self:
        return self.filter(resolved_at=None)


class Incident(models.Model):
    """A confirmed difference from what was expected.

    It copies what it is about, so that history stays true when the check is edited or deleted.
    """

    class Kind(models.TextChoices):
        OUTAGE = "outage", "Not open"
        EXPOSURE = "exposure", "Exposed"
        UNCHECKABLE = "uncheckable", "Cannot be checked"

    class Resolution(models.TextChoices):
        RECOVERED = "recovered", "Recovered"
        SUPERSEDED = "superseded", "Replaced by another incident"
        PAUSED = "paused", "Check paused"
        DELETED = "deleted", "Check deleted"

    team = models.ForeignKey(Team, models.CASCADE, related_name="incidents", db_index=False)
    port_check = models.ForeignKey(
        Check, models.SET_NULL, null=True, related_name="incidents", verbose_name="check"
    )
    kind = models.CharField(max_length=12, choices=Kind)
    server_name = models.CharField("server", max_length=253)
    host = models.CharField(max_length=253)
    port = models.PositiveIntegerField()
    label = models.CharField(max_length=100, blank=True)
    expected = models.CharField(max_length=6)
    observed = models.CharField(max_length=8)
    reason = models.CharField(max_length=20, blank=True)
    address = models.CharField(max_length=45, blank=True)
    first_seen_at = models.DateTimeField()
    opened_at = models.DateTimeField(db_index=True)
    resolved_at = models.DateTimeField(null=True, blank=True)
    resolution = models.CharField(max_length=10, choices=Resolution, blank=True)
    observed_at_recovery = models.CharField(max_length=8, blank=True)
    # The check passes now, but asks about another host, port or expected state.
    recovered_by_edit = models.BooleanField(default=False)

    objects = IncidentQuerySet.as_manager()

    class Meta:
        indexes = (models.Index(fields=("team", "-opened_at"), name="incident_team_newest"),)
        constraints = (
            models.UniqueConstraint(
                fields=("port_check",), condition=Q(resolved_at=None), name="one_open_incident"
            ),
        )

    def __str__(self) -> str:
        return f"{self.server_name} port {self.port}: {self.get_kind_display().lower()}"

    @property
    def reason_sentence(self) -> str:
        return Reason(self.reason).sentence


class Delivery(models.Model):
    """One message to one recipient: a row of the outbox, and afterwards of the alert history."""

    class Event(models.TextChoices):
        OPENED = "opened", "Alert"
        RESOLVED = "resolved", "Recovery"

    class State(models.TextChoices):
        WAITING = "waiting"
        SENT = "sent"
        FAILED = "failed"
        SKIPPED = "skipped"

    team = models.ForeignKey(Team, models.CASCADE, related_name="deliveries")
    incident = models.ForeignKey(
        Incident, models.CASCADE, related_name="deliveries", db_index=False
    )
    event = models.CharField(max_length=8, choices=Event)
    recipient = models.EmailField()
    message_id = models.UUIDField(default=uuid.uuid4)
    state = models.CharField(max_length=7, choices=State, default=State.WAITING)
    attempts = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    # While a worker holds the row, this is when its lease ends.
    next_attempt_at = models.DateTimeField(default=timezone.now)
    # When `next_attempt_at` was set. If that lies in the future, the clock has stepped back.
    scheduled_at = models.DateTimeField(default=timezone.now)
    lease = models.UUIDField(null=True, blank=True)
    sent_at = models.DateTimeField(null=True, blank=True, db_index=True)
    # The last attempt failed for a reason of the operator's, not of this recipient's.
    service_down = models.BooleanField(default=False)

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = (
            models.Index(
                fields=("team", "next_attempt_at", "id"),
                condition=Q(state="waiting"),
                name="delivery_outbox",
            ),
        )
        constraints = (
            models.UniqueConstraint(
                fields=("incident", "event", "recipient"), name="one_delivery_per_recipient"
            ),
        )

    def __str__(self) -> str:
        return f"{self.get_event_display()} to {self.recipient}"
