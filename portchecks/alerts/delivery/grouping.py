"""Takes from a line whatever can leave it as one message."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from portchecks.accounts.models import Membership
from portchecks.alerts.channels import KINDS
from portchecks.alerts.delivery import decision, outbox
from portchecks.alerts.delivery.decision import Decision, Situation
from portchecks.alerts.delivery.outbox import Line, Parcel
from portchecks.alerts.models import Channel, Delivery
from portchecks.alerts.models.channel import MEMBERS
from portchecks.inventory.maintenance import quiet_until
from portchecks.inventory.models import CheckState

Event, State = Delivery.Event, Delivery.State
# Between the parts of a message that is too long for its service.
_NEXT_PART = timedelta(seconds=3)


@transaction.atomic
def gather(line: Line) -> Parcel | None:
    # The channel's row is the lock on its lines.
    locked = Channel.objects.select_for_update(skip_locked=True, no_key=True, of=("self",))
    channel, now = locked.select_related("team").filter(pk=line.channel_id).first(), timezone.now()
    due = line.waiting().filter(next_attempt_at__lte=now)
    if not channel or not due.exists() or _is_blocked(line, now):
        return None
    if why := reason_to_skip(channel, line.recipient):
        line.waiting().update(state=State.SKIPPED, error=why, lease=None)
        return None
    rows = line.waiting().select_related("incident").order_by("incident__port_check", "pk")
    # Their sender died, perhaps after sending. They go again as the very same message.
    if orphans := list(rows.exclude(lease=None)):
        return outbox.lease(channel, orphans)

    in_storm, most = _is_in_storm(line, now), KINDS[channel.kind].max_events
    horizon = decision.STORM if in_storm else decision.GROUPING
    fresh = rows.filter(next_attempt_at__lte=now + horizon, was_held=False)
    ready = (fresh | rows.filter(next_attempt_at__lte=now)).distinct()
    taken = list(ready[:most])
    due.update(next_attempt_at=now + _NEXT_PART, scheduled_at=now)
    situation = _situation(channel, line.recipient, taken, now, in_storm)
    decisions = decision.decide(taken, situation)
    if in_storm and len(taken) < most:
        decisions |= decision.hold_in_storm(taken, decisions, now)
    _store(taken, decisions, now)
    _hand_on_threads(channel, taken, decisions, situation)
    going = [row for row in taken if decisions[row.pk] == decision.SEND]
    return outbox.lease(channel, going) if going else None


def _is_blocked(line: Line, now: datetime) -> bool:
    """What comes while a line is busy or backing off waits with it, and leaves in one message."""
    ahead = line.waiting().filter(blocks_line=True, next_attempt_at__gt=now)
    if until := ahead.filter(lease=None).aggregate(until=Max("next_attempt_at"))["until"]:
        line.waiting().filter(next_attempt_at__lt=until).update(
            next_attempt_at=until, scheduled_at=now
        )
    return ahead.exists()


def _is_in_storm(line: Line, now: datetime) -> bool:
    told = Delivery.objects.filter(
        channel=line.channel_id,
        recipient=line.recipient,
        sent_at__range=(now - decision.STORM, now),
    )
    return told.values("incident__server").distinct().count() >= decision.STORM_SERVERS


def reason_to_skip(channel: Channel, recipient: str) -> str:
    if not (channel.enabled and channel.confirmed):
        return "The channel is disabled."
    members = Membership.objects.filter(team=channel.team_id, user__is_active=True)
    if channel.kind == MEMBERS and not members.filter(user__email=recipient).exists():
        return "They have left the team."
    return ""


def _situation(
    channel: Channel, recipient: str, rows: Sequence[Delivery], now: datetime, in_storm: bool
) -> Situation:
    servers = {row.incident.server_id or 0 for row in rows}
    alerts = Delivery.objects.filter(
        incident__in={row.incident_id for row in rows if row.event != Event.OPENED},
        event=Event.OPENED,
        channel=channel,
        recipient=recipient,
    )
    confirming = CheckState.objects.filter(port_check__server__in=servers, streak__gt=0)
    return Situation(
        now,
        alerts={alert.incident_id: alert for alert in alerts},
        quiet_until=quiet_until(channel.team_id, servers, now),
        # In a storm, waiting for each server's other ports would break the digest into pieces.
        confirming=() if in_storm else set(confirming.values_list("port_check__server", flat=True)),
    )


def _store(rows: Sequence[Delivery], decisions: dict[int, Decision], now: datetime) -> None:
    alike = defaultdict(list)
    for row in rows:
        if decisions[row.pk] != decision.SEND:
            alike[decisions[row.pk]].append(row.pk)
    for each, ids in alike.items():
        chosen = Delivery.objects.filter(pk__in=ids)
        if each.until:
            held = {"was_held": True} if each.on_purpose else {}
            chosen.update(next_attempt_at=each.until, scheduled_at=now, blocks_line=False, **held)
        else:
            chosen.update(state=each.state, error=each.reason)


def _hand_on_threads(
    channel: Channel, rows: Sequence[Delivery], decisions: dict[int, Decision], situation: Situation
) -> None:
    """The message that told of the earlier incident stands for the new one, whose end it awaits."""
    told = {
        row.incident.port_check_id: alert.message_id
        for row in rows
        if (alert := situation.alerts.get(row.incident_id))
        and alert.state in (State.SENT, State.KNOWN)
    }
    remind_at = situation.now + timedelta(minutes=channel.remind_minutes)
    for row in rows:
        if decisions[row.pk].state == State.KNOWN:
            Delivery.objects.filter(pk=row.pk).update(
                message_id=told.get(row.incident.port_check_id), remind_at=remind_at
            )
