"""What people do about an incident. A refusal is a ValidationError."""

from django.core.exceptions import NON_FIELD_ERRORS
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from portchecks.accounts import audit
from portchecks.accounts.activity import touch
from portchecks.accounts.models import Team
from portchecks.alerts.delivery import routing
from portchecks.alerts.incidents import lifecycle
from portchecks.alerts.models import Delivery, Incident
from portchecks.inventory import writes
from portchecks.inventory.validation import clean_text, refusal

MAX_NOTE_LENGTH = 500


@transaction.atomic
def acknowledge(team: Team, chosen: QuerySet[Incident], note: str = "") -> int:
    """Stops their reminders and delayed alerts. Returns how many were still waiting for it."""
    note = clean_text(" ".join(note.split()), "note", MAX_NOTE_LENGTH)
    waiting = Incident.objects.of(team).unresolved().filter(pk__in=chosen, acknowledged_at=None)
    locked = list(waiting.order_by("pk").select_for_update(no_key=True))
    ids = [incident.pk for incident in locked]
    Incident.objects.filter(pk__in=ids).update(
        acknowledged_at=timezone.now(), acknowledged_by=audit.actor().name, note=note
    )
    routing.queue_follow_ups(ids, Delivery.Event.ACKNOWLEDGED, to_people=False)
    audit.record_bulk(team, "acknowledged", "incident", len(ids), locked, after={"note": note})
    touch(team.pk)
    return len(ids)


@transaction.atomic
def expect_it(incident: Incident) -> None:
    """Make what was observed the check's expected state, and close the incident."""
    check = incident.port_check
    if incident.resolved_at or not check or incident.kind == Incident.Kind.UNCHECKABLE:
        raise refusal(NON_FIELD_ERRORS, "Only an ongoing outage or exposure can become expected.")
    writes.update_check(check, expected="open" if incident.is_exposure else "closed")
    still_open = Incident.objects.unresolved().filter(pk=incident.pk).select_for_update()
    lifecycle.resolve(list(still_open.values_list("pk", flat=True)), Incident.Resolution.EXPECTED)
