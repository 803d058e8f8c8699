"""Whether a row goes out now, waits or is dropped, and why. Nothing here reads the database."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from monitoring.observations import Observed
from portchecks.alerts.models import Delivery, Incident

Event, State = Delivery.Event, Delivery.State

# Long enough for a server's other ports, which are confirmed one tick later.
GROUPING = timedelta(seconds=7)
_SIBLINGS_AGAIN = timedelta(seconds=5)
# Counted from the first bad result, so that "the interval plus 30 seconds" holds.
_LATEST = timedelta(seconds=27)
# Each round of a silent port takes its timeout, so no such promise is made.
_LATEST_WHEN_SILENT = timedelta(seconds=25)
# A line that was told of this many servers this lately is in a storm: more news is on its way.
STORM_SERVERS = 10
STORM = timedelta(seconds=30)
# On a common grid, so that rows which were held together are judged together.
_MAINTENANCE_STEP_SECONDS = 30


class Decision(NamedTuple):
    state: Delivery.State
    reason: str = ""
    until: datetime | None = None  # With WAITING.
    on_purpose: bool = False


SEND = Decision(State.SENT)


@dataclass(frozen=True)
class Situation:
    """What bears on the rows of one line."""

    now: datetime
    alerts: Mapping[int, Delivery]  # By incident: its alert on this line.
    quiet_until: Mapping[int, datetime]  # By server in maintenance.
    confirming: Container[int]  # Servers with a port that is about to be confirmed.


def first_due(incident: Incident, delay_minutes: int) -> datetime:
    if delay_minutes:
        return incident.opened_at + timedelta(minutes=delay_minutes)
    return max(incident.opened_at, min(incident.opened_at + GROUPING, _latest(incident)))


def decide(rows: Sequence[Delivery], situation: Situation) -> dict[int, Decision]:
    """By row id. An incident's alert must come before its other rows."""
    decisions: dict[int, Decision] = {}
    for row in rows:
        alert = situation.alerts.get(row.incident_id)
        if row.event == Event.OPENED:
            decisions[row.pk] = _on_alert(row, situation)
        elif alert is None:
            decisions[row.pk] = Decision(State.SKIPPED, "The alert never reached this recipient.")
        else:
            stored = Decision(State(alert.state), until=alert.next_attempt_at)
            decisions[row.pk] = _on_follow_up(row, decisions.get(alert.pk, stored), situation)
    for recovery, alert in unchanged_pairs(rows, decisions):
        reason = "After maintenance it is as they were last told."
        decisions[recovery.pk] = Decision(State.SKIPPED, reason)
        decisions[alert.pk] = Decision(State.KNOWN, reason)
    return decisions


def hold_in_storm(
    rows: Sequence[Delivery], decisions: Mapping[int, Decision], now: datetime
) -> dict[int, Decision]:
    """What could go now waits for company, until one of its rows can wait no longer."""
    going = [row for row in rows if decisions[row.pk] == SEND]
    until = min(map(_latest_for, going), default=now)
    held = Decision(State.WAITING, "It waits for the next digest.", until)
    return {row.pk: held for row in going if until > now}


def unchanged_pairs(
    rows: Sequence[Delivery], decisions: Mapping[int, Decision]
) -> list[tuple[Delivery, Delivery]]:
    """A recovery and a new alert for the same trouble, which both waited out a window."""
    held = {
        (row.event, row.incident.port_check_id, row.incident.kind): row
        for row in rows
        if row.was_held and row.incident.port_check_id and decisions[row.pk] == SEND
    }
    return [
        (recovery, held[Event.OPENED, check, kind])
        for (event, check, kind), recovery in held.items()
        if event == Event.RESOLVED and (Event.OPENED, check, kind) in held
    ]


def _on_alert(row: Delivery, situation: Situation) -> Decision:
    incident = row.incident
    if row.was_held and incident.resolved_at:
        return Decision(State.SKIPPED, "It was over before this alert was due.")
    if row.was_held and incident.acknowledged_at:
        return Decision(State.SKIPPED, "It was acknowledged before this alert was due.")
    return _wait(row, situation) or SEND


def _on_follow_up(row: Delivery, alert: Decision, situation: Situation) -> Decision:
    incident, now = row.incident, situation.now
    if alert.state in (State.FAILED, State.SKIPPED):
        return Decision(State.SKIPPED, "The alert never reached this recipient.")
    if alert.state == State.WAITING:
        return Decision(
            State.WAITING, "It follows its alert.", max(alert.until or now, now + GROUPING)
        )
    if row.event == Event.REMINDER:
        if incident.resolved_at or incident.acknowledged_at:
            return Decision(State.SKIPPED, "It was dealt with meanwhile.")
        if incident.server_id in situation.quiet_until:
            return Decision(State.SKIPPED, "The server was in maintenance.")
    return _wait(row, situation) or SEND


def _wait(row: Delivery, situation: Situation) -> Decision | None:
    now, server_id, latest = situation.now, row.incident.server_id or 0, _latest_for(row)
    if end := situation.quiet_until.get(server_id):
        step = _MAINTENANCE_STEP_SECONDS
        again = datetime.fromtimestamp((now.timestamp() // step + 1) * step, UTC)
        return Decision(State.WAITING, "The server is in maintenance.", min(end, again), True)
    if server_id in situation.confirming and now < latest:
        until = min(now + _SIBLINGS_AGAIN, latest)
        return Decision(State.WAITING, "Other ports of the server are being confirmed.", until)
    return None


def _latest_for(row: Delivery) -> datetime:
    if row.event == Event.OPENED:
        return _latest(row.incident)
    return row.created_at + GROUPING + _SIBLINGS_AGAIN


def _latest(incident: Incident) -> datetime:
    if incident.observed == Observed.FILTERED:
        return incident.opened_at + _LATEST_WHEN_SILENT
    return incident.first_seen_at + _LATEST
