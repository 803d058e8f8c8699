import uuid

from django.db import models
from django.db.models import Q
from django.utils import timezone

from portchecks.accounts.models import Team
from portchecks.alerts.models.channel import Channel
from portchecks.alerts.models.incident import Incident


class Delivery(models.Model):
    """One event for one recipient: a row of the outbox, and afterwards of the alert history.

    A waiting row only prompts a look at its subject. What is said, if anything, is decided when it
    is due. Rows that leave together are one message, and share its id.
    """

    class Event(models.TextChoices):
        OPENED = "opened", "Alert"
        REMINDER = "reminder"
        ACKNOWLEDGED = "acknowledged", "Acknowledgement"
        UNACKNOWLEDGED = "unacknowledged", "End of the acknowledgement"
        SETTLED = "settled", "End of flapping"
        RESOLVED = "resolved", "Recovery"

    class State(models.TextChoices):
        WAITING = "waiting"
        SENT = "sent"
        KNOWN = "known", "Known already"
        FAILED = "failed"
        SKIPPED = "skipped"

    class Hold(models.TextChoices):
        DELAY = "delay", "held for the channel's delay"
        MAINTENANCE = "maintenance", "held for maintenance"
        PARENT = "parent", "held while a parent server is down"

    team = models.ForeignKey(Team, models.CASCADE, related_name="deliveries")
    incident = models.ForeignKey(Incident, models.CASCADE, related_name="deliveries")
    event = models.CharField(max_length=14, choices=Event)
    channel = models.ForeignKey(Channel, models.SET_NULL, null=True, related_name="deliveries")
    # A member's address, or else what the channel was called at the time.
    recipient = models.CharField(max_length=254)
    message_id = models.UUIDField(null=True, blank=True, db_index=True)
    state = models.CharField(max_length=7, choices=State, default=State.WAITING)
    attempts = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
    # The last attempt failed for a reason of the operator's, not of this recipient's.
    service_down = models.BooleanField(default=False)
    # It has waited on purpose, and what for at the last look.
    was_held = models.BooleanField(default=False)
    hold = models.CharField(max_length=11, choices=Hold, blank=True)
    # The least that it still waits if what holds it goes away, as a window that is deleted does.
    held_until = models.DateTimeField(null=True, blank=True)

    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    first_attempt_at = models.DateTimeField(null=True, blank=True)
    # While a worker holds the row, this is when its lease ends.
    next_attempt_at = models.DateTimeField(default=timezone.now)
    # When `next_attempt_at` was set. If that lies in the future, the clock has stepped back.
    scheduled_at = models.DateTimeField(default=timezone.now)
    lease = models.UUIDField(null=True, blank=True)
    # Its lease has run out once. Its sender may only be waiting for the database.
    lease_lapsed = models.BooleanField(default=False)
    # It is being sent or is backing off, and nothing else for its recipient may overtake it.
    blocks_line = models.BooleanField(default=False)
    sent_at = models.DateTimeField(null=True, blank=True, db_index=True)
    remind_at = models.DateTimeField(null=True, blank=True)  # Only in rows of format 1.

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = (
            models.Index(
                fields=("next_attempt_at",), condition=Q(state="waiting"), name="delivery_outbox"
            ),
            models.Index(
                fields=("channel", "recipient"), condition=Q(state="waiting"), name="delivery_line"
            ),
        )

    def __str__(self) -> str:
        return f"{self.get_event_display()} to {self.recipient}"


class Notice(models.Model):
    """What a recipient was last told of one check or finding. With none, they take it for fine."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="notices", db_index=False)
    member = models.CharField(max_length=254, blank=True)  # Their address, on the members' channel.
    incident = models.ForeignKey(Incident, models.CASCADE, related_name="notices")
    # By incident id, the id of each alert's message whose end they have not heard. It names an
    # earlier incident if the same trouble came back before its end was told.
    threads = models.JSONField(default=dict)
    told_at = models.DateTimeField()
    flapping = models.BooleanField(default=False)
    acknowledged = models.BooleanField(default=False)
    # A message may or may not have arrived, so the present is said whatever it is.
    is_in_doubt = models.BooleanField(default=False)

    class Meta:
        constraints = (
            models.UniqueConstraint("channel", "member", "incident", name="one_notice_each"),
        )

    def __str__(self) -> str:
        return f"Incident {self.incident_id} is known to {self.member or self.channel}"

    @property
    def incident_ids(self) -> set[int]:
        return {self.incident_id, *map(int, self.threads)}

    def thread_of(self, incident_id: int) -> uuid.UUID:
        """An incident that had no alert of its own belongs to the latest."""
        latest = self.threads[max(self.threads, key=int)]
        return uuid.UUID(self.threads.get(str(incident_id), latest))
