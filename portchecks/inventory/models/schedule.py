from django.db import models

from portchecks.inventory.models.check import Check


class Schedule(models.Model):
    """When a check is due. A paused check has no row.

    Every claim rewrites an indexed column, so the row is narrow and apart from `CheckState`.
    """

    port_check = models.OneToOneField(Check, models.CASCADE, primary_key=True)
    interval = models.PositiveIntegerField()
    next_slot_ms = models.BigIntegerField()
    # A probe between slots: the first one, a confirmation, or "check now".
    extra_due_ms = models.BigIntegerField(null=True)

    class Meta:
        indexes = (
            models.Index(fields=("interval", "next_slot_ms"), name="schedule_slots"),
            models.Index(
                fields=("interval", "extra_due_ms"),
                condition=models.Q(extra_due_ms__isnull=False),
                name="schedule_extras",
            ),
        )

    def __str__(self) -> str:
        return f"Schedule of check {self.pk}"
