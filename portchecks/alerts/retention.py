from datetime import datetime

from django.db.models import Exists, OuterRef

from portchecks.alerts import outbox
from portchecks.alerts.models import Incident


def prune(before: datetime, limit: int) -> int:
    """Delete up to `limit` incidents resolved before then, with their deliveries.

    Return how many incidents went. One with a message still to send stays.
    """
    old = (
        # `opened_at` adds nothing to the meaning, but it is indexed.
        Incident.objects.filter(opened_at__lt=before, resolved_at__lt=before)
        .exclude(Exists(outbox.waiting().filter(incident=OuterRef("pk"))))
        .order_by("opened_at")
    )
    ids = list(old.values_list("pk", flat=True)[:limit])
    _, deleted = Incident.objects.filter(pk__in=ids).only("pk").delete()
    return deleted.get(Incident._meta.label, 0)
