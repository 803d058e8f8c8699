"""Builds a message from the database, before the network is touched."""

import uuid
from collections.abc import Sequence

from django.conf import settings
from django.urls import reverse

from portchecks.accounts.models import User
from portchecks.alerts import links
from portchecks.alerts.channels.message import Item, Message
from portchecks.alerts.delivery.outbox import Parcel
from portchecks.alerts.models import Channel, Delivery, Incident

Event = Delivery.Event


def message_for(parcel: Parcel) -> Message:
    channel, rows = parcel.channel, parcel.rows
    recipient = rows[0].recipient
    alerts = Delivery.objects.filter(channel=channel, recipient=recipient, event=Event.OPENED)
    of_incidents = alerts.filter(incident__in={row.incident_id for row in rows})
    threads = dict(of_incidents.values_list("incident", "message_id"))
    going_on = alerts.filter(message_id__in=set(threads.values()), incident__resolved_at=None)
    needs_someone = any(
        not (row.incident.resolved_at or row.incident.acknowledged_at) for row in rows
    )
    zones = User.objects.filter(email=recipient).values_list("time_zone", flat=True)
    return Message(
        id=parcel.message_id,
        team=channel.team.name,
        recipient=recipient,
        items=[
            Item(
                row.event,
                row.incident,
                row.created_at,
                threads[row.incident_id] or parcel.message_id,
            )
            for row in sorted(rows, key=lambda row: row.pk)
        ],
        link=_link(channel, [row.incident for row in rows]),
        acknowledge_link=links.acknowledge_link(parcel.message_id) if needs_someone else "",
        unsubscribe_link=links.subscription_link(channel),
        time_zone=zones.first() or "UTC",
        open_threads=frozenset(filter(None, going_on.values_list("message_id", flat=True))),
    )


def message_for_test(channel: Channel, recipient: str) -> Message:
    return Message(
        uuid.uuid4(),
        channel.team.name,
        recipient,
        [],
        settings.PORTCHECKS_BASE_URL + reverse("channels", args=[channel.team.slug]),
        unsubscribe_link=links.subscription_link(channel),
    )


def _link(channel: Channel, incidents: Sequence[Incident]) -> str:
    servers = {incident.server_id for incident in incidents}
    if len({incident.pk for incident in incidents}) == 1:
        path = reverse("incident", args=[incidents[0].pk])
    elif len(servers) == 1 and None not in servers:
        path = reverse("server", args=list(servers))
    else:
        path = reverse("team_incidents", args=[channel.team.slug])
    return f"{settings.PORTCHECKS_BASE_URL}{path}"
