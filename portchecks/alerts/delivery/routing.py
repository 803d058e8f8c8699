"""Who is to hear of an event. The rows are made in the transaction that stores the event."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from portchecks.accounts.models import Membership
from portchecks.alerts.channels import KINDS
from portchecks.alerts.delivery import decision
from portchecks.alerts.models import Channel, Delivery, Incident
from portchecks.alerts.models.channel import MEMBERS
from portchecks.inventory.models import Tag
from portchecks.inventory.tagging import tags_by_server

Event, State = Delivery.Event, Delivery.State
_REMINDERS_PER_ROUND = 5000


def ensure_members_channels(team_ids: Collection[int]) -> None:
    have = Channel.objects.filter(team__in=team_ids, kind=MEMBERS).values_list("team", flat=True)
    missing = sorted(set(team_ids) - set(have))
    Channel.objects.bulk_create(
        [Channel(team_id=pk, kind=MEMBERS, name="Team members") for pk in missing],
        ignore_conflicts=True,
    )


def queue_alerts(incidents: Sequence[Incident]) -> None:
    if not incidents:
        return
    now, team_ids = timezone.now(), {incident.team_id for incident in incidents}
    ensure_members_channels(team_ids)
    lines = _lines(team_ids)
    tags = tags_by_server(Tag.objects.filter(server__in={each.server_id for each in incidents}))
    Delivery.objects.bulk_create(
        Delivery(
            team_id=incident.team_id,
            incident_id=incident.pk,
            event=Event.OPENED,
            channel_id=channel.pk,
            recipient=recipient,
            created_at=now,
            scheduled_at=now,
            next_attempt_at=decision.first_due(incident, channel.delay_minutes),
            was_held=bool(channel.delay_minutes),
        )
        for incident in incidents
        for channel, recipient in lines[incident.team_id]
        if channel.wants(incident, tags[incident.server_id or 0])
    )


def queue_follow_ups(
    incident_ids: Sequence[int], event: Delivery.Event, *, to_people: bool
) -> None:
    """To whoever got the alert, or is about to."""
    now = timezone.now()
    alerts = Delivery.objects.filter(incident__in=incident_ids, event=Event.OPENED)
    # One that is still delayed may not be needed now. The sender decides, and need not wait.
    if event == Event.RESOLVED:
        held = alerts.filter(state=State.WAITING, was_held=True, blocks_line=False)
        held.update(next_attempt_at=now, scheduled_at=now)
    told = alerts.filter(state__in=[State.WAITING, State.SENT, State.KNOWN])
    rows = list(told.order_by("pk").values_list("team", "incident", "channel", "recipient"))
    lines = _lines({row[0] for row in rows})
    listening = {
        (channel.pk, recipient)
        for of_team in lines.values()
        for channel, recipient in of_team
        if to_people or KINDS[channel.kind].keeps_state
    }
    Delivery.objects.bulk_create(
        _follow_up(*row, event, now) for row in rows if row[2:] in listening
    )


def queue_reminders() -> None:
    now = timezone.now()
    due = Delivery.objects.filter(remind_at__lte=now)
    if not due.exists():
        return
    unsent = Delivery.objects.filter(
        incident=OuterRef("incident"),
        channel=OuterRef("channel"),
        recipient=OuterRef("recipient"),
        state=State.WAITING,
    )
    with transaction.atomic():
        locked = due.select_for_update(skip_locked=True, of=("self",))
        alerts = locked.select_related("incident", "channel").annotate(is_behind=Exists(unsent))
        reminders, later = [], defaultdict(list)
        for alert in alerts[:_REMINDERS_PER_ROUND]:
            incident, minutes = alert.incident, alert.channel.remind_minutes if alert.channel else 0
            goes_on = minutes and not (incident.resolved_at or incident.acknowledged_at)
            later[now + timedelta(minutes=minutes) if goes_on else None].append(alert.pk)
            if goes_on and not alert.is_behind and not incident.flapped_at:
                line = alert.channel_id, alert.recipient
                reminders.append(_follow_up(alert.team_id, incident.pk, *line, Event.REMINDER, now))
        for moment, ids in later.items():
            Delivery.objects.filter(pk__in=ids).update(remind_at=moment)
        Delivery.objects.bulk_create(reminders)


def _follow_up(
    team_id: int,
    incident_id: int,
    channel_id: int | None,
    recipient: str,
    event: str,
    now: datetime,
) -> Delivery:
    return Delivery(
        team_id=team_id,
        incident_id=incident_id,
        event=event,
        channel_id=channel_id,
        recipient=recipient,
        created_at=now,
        scheduled_at=now,
        next_attempt_at=now + decision.GROUPING,
    )


def _lines(team_ids: Collection[int]) -> defaultdict[int, list[tuple[Channel, str]]]:
    """By team, each active channel with each of its recipients."""
    members = defaultdict(list)
    lines = defaultdict[int, list[tuple[Channel, str]]](list)
    memberships = Membership.objects.filter(team__in=team_ids, user__is_active=True)
    for team_id, email in memberships.order_by("pk").values_list("team_id", "user__email"):
        members[team_id].append(email)
    for channel in Channel.objects.active().filter(team__in=team_ids).order_by("pk"):
        recipients = members[channel.team_id] if channel.kind == MEMBERS else [channel.name]
        lines[channel.team_id] += [(channel, recipient) for recipient in recipients]
    return lines
