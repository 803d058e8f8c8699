"""From confirmed verdicts to incidents, and to the outbox rows that tell of them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from monitoring.clock import to_datetime
from monitoring.observations import Expected, Observation
from monitoring.verdict import Verdict
from portchecks.accounts.activity import touch
from portchecks.accounts.models import Membership
from portchecks.alerts.models import Delivery, Incident
from portchecks.alerts.waking import wake_on_commit
from portchecks.inventory.models import Check


class Change(NamedTuple):
    """A check's newly confirmed verdict, what decided it, and when that was first seen."""

    check_id: int
    verdict: Verdict
    seen: Observation
    since_ms: int


def settle(changes: Sequence[Change]) -> None:
    """Open and resolve incidents, and queue their messages. Repeating a change does nothing.

    Call it in the transaction that stores the checks' state: the locks on those rows are what
    keeps two callers from settling one check at once. Of several changes to a check, the last
    one counts.
    """
    latest = {change.check_id: change for change in changes}
    ongoing = {
        incident.port_check_id: incident
        for incident in Incident.objects.unresolved().filter(port_check__in=latest)
    }
    wanted = [pk for pk, change in latest.items() if pk in ongoing or change.verdict != Verdict.OK]
    if not wanted:
        return

    now = timezone.now()
    opened, superseded, recovered = [], [], []
    for check in Check.objects.filter(pk__in=wanted).select_related("server").order_by("pk"):
        change, current = latest[check.pk], ongoing.get(check.pk)
        if change.verdict != Verdict.OK:
            incident = _describe(check, change, now)
            if current is None:
                opened.append(incident)
            elif _subject(current) != _subject(incident):
                superseded.append(current.pk)
                opened.append(incident)
        elif current is not None:
            current.observed_at_recovery = change.seen.observed
            current.recovered_by_edit = _was_edited(check, current)
            recovered.append(current)

    Incident.objects.filter(pk__in=superseded).update(
        resolved_at=now, resolution=Incident.Resolution.SUPERSEDED
    )
    _record_recoveries(recovered, now)
    Incident.objects.bulk_create(opened)
    _queue_messages(opened, recovered, now)


def close_unwatched(limit: int = 5000) -> int:
    """Close, without a message, open incidents whose check was paused or deleted."""
    closed = 0
    for resolution, unwatched in (
        (Incident.Resolution.DELETED, Q(port_check=None)),
        (Incident.Resolution.PAUSED, Q(port_check__paused=True)),
    ):
        candidates = Incident.objects.unresolved().filter(unwatched)
        if not candidates.exists():  # The usual case, which should not take SQLite's write lock.
            continue
        with transaction.atomic():
            touch(*candidates.values_list("team", flat=True).distinct())
            free = candidates.select_for_update(skip_locked=True, of=("self",))
            closed += Incident.objects.filter(pk__in=free.values("pk")[:limit]).update(
                resolved_at=timezone.now(), resolution=resolution
            )
    return closed


def _describe(check: Check, change: Change, now: datetime) -> Incident:
    if change.verdict == Verdict.UNCHECKABLE:
        kind = Incident.Kind.UNCHECKABLE
    elif check.expected == Expected.OPEN:
        kind = Incident.Kind.OUTAGE
    else:
        kind = Incident.Kind.EXPOSURE
    return Incident(
        team_id=check.server.team_id,
        port_check_id=check.pk,
        kind=kind,
        server_name=check.server.name,
        host=check.server.host,
        port=check.port,
        label=check.label,
        expected=check.expected,
        observed=change.seen.observed,
        reason=change.seen.reason,
        address=change.seen.address,
        first_seen_at=to_datetime(change.since_ms),
        opened_at=now,
    )


def _subject(incident: Incident) -> tuple[str, str, int]:
    return incident.kind, incident.host, incident.port


def _was_edited(check: Check, incident: Incident) -> bool:
    asked_then = (incident.host, incident.port, incident.expected)
    return (check.server.host, check.port, check.expected) != asked_then


def _record_recoveries(recovered: Iterable[Incident], now: datetime) -> None:
    """One UPDATE for each way to recover, of which there are six."""
    alike = defaultdict(list)
    for incident in recovered:
        alike[incident.observed_at_recovery, incident.recovered_by_edit].append(incident.pk)
    for (observed, by_edit), ids in alike.items():
        Incident.objects.filter(pk__in=ids).update(
            resolved_at=now,
            resolution=Incident.Resolution.RECOVERED,
            observed_at_recovery=observed,
            recovered_by_edit=by_edit,
        )


def _queue_messages(opened: list[Incident], recovered: list[Incident], now: datetime) -> None:
    members = _active_members({incident.team_id for incident in (*opened, *recovered)})
    alerted = set(
        Delivery.objects.filter(incident__in=recovered, event=Delivery.Event.OPENED)
        .exclude(state=Delivery.State.FAILED)
        .values_list("incident_id", "recipient")
    )
    deliveries = [
        Delivery(
            team_id=incident.team_id,
            incident_id=incident.pk,
            event=event,
            recipient=recipient,
            created_at=now,
            scheduled_at=now,
            next_attempt_at=now,
        )
        for event, incidents in (
            (Delivery.Event.OPENED, opened),
            (Delivery.Event.RESOLVED, recovered),
        )
        for incident in incidents
        for recipient in members[incident.team_id]
        if event == Delivery.Event.OPENED or (incident.pk, recipient) in alerted
    ]
    if deliveries:
        wake_on_commit(now)
        Delivery.objects.bulk_create(deliveries)


def _active_members(team_ids: set[int]) -> defaultdict[int, list[str]]:
    members = defaultdict(list)
    memberships = Membership.objects.filter(team__in=team_ids, user__is_active=True)
    for team_id, email in memberships.order_by("pk").values_list("team_id", "user__email"):
        members[team_id].append(email)
    return members
