from django.db import models
from django.db.models import Q
from django.utils import timezone

from portchecks.accounts.models import Team
from portchecks.alerts.models.channel import Channel
from portchecks.alerts.models.incident import Incident


class Delivery(models.Model):
    """One event for one recipient: a row of the outbox, and afterwards of the alert history.

    A channel and a recipient make a line. Rows that leave a line together are one message, and
    share its id.
    """

    class Event(models.TextChoices):
        OPENED = "opened", "Alert"
        REMINDER = "reminder"
        ACKNOWLEDGED = "acknowledged", "Acknowledgement"
        SETTLED = "settled", "End of flapping"
        RESOLVED = "resolved", "Recovery"

    class State(models.TextChoices):
        WAITING = "waiting"
        SENT = "sent"
        KNOWN = "known", "Known already"
        FAILED = "failed"
        SKIPPED = "skipped"

    team = models.ForeignKey(Team, models.CASCADE, related_name="deliveries")
    incident = models.ForeignKey(Incident, models.CASCADE, related_name="deliveries")
    event = models.CharField(max_length=12, choices=Event)
    channel = models.ForeignKey(Channel, models.SET_NULL, null=True, related_name="deliveries")
    # A member's address, or else what the channel was called when the row was made.
    recipient = models.CharField(max_length=254)
    message_id = models.UUIDField(null=True, blank=True, db_index=True)
    state = models.CharField(max_length=7, choices=State, default=State.WAITING)
    attempts = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
    # The last attempt failed for a reason of the operator's, not of this recipient's.
    service_down = models.BooleanField(default=False)
    # It waited on purpose, for a channel's delay or for maintenance.
    was_held = models.BooleanField(default=False)

    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    first_attempt_at = models.DateTimeField(null=True, blank=True)
    # While a worker holds the row, this is when its lease ends.
    next_attempt_at = models.DateTimeField(default=timezone.now)
    # When `next_attempt_at` was set. If that lies in the future, the clock has stepped back.
    scheduled_at = models.DateTimeField(default=timezone.now)
    lease = models.UUIDField(null=True, blank=True)
    # It is being sent or is backing off, and nothing else on its line may overtake it.
    blocks_line = models.BooleanField(default=False)
    sent_at = models.DateTimeField(null=True, blank=True, db_index=True)
    remind_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = (
            models.Index(
                fields=("next_attempt_at",), condition=Q(state="waiting"), name="delivery_outbox"
            ),
            models.Index(
                fields=("channel", "recipient"), condition=Q(state="waiting"), name="delivery_line"
            ),
            models.Index(
                fields=("remind_at",), condition=Q(remind_at__isnull=False), name="delivery_remind"
            ),
        )

    def __str__(self) -> str:
        return f"{self.get_event_display()} to {self.recipient}"
