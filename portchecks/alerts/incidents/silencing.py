"""Which of a team's channels an acknowledgement keeps quiet."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Q

from portchecks import bulk
from portchecks.alerts.models import Channel, Delivery, Incident, Notice
from portchecks.inventory.models import Tag
from portchecks.inventory.tagging import tags_by_server


class Silenced(NamedTuple):
    """Channels by name."""

    reminding: Sequence[str] = ()  # They have the alert, or are about to, and would repeat it.
    delayed: Sequence[str] = ()  # They would get the alert once their delay is over.


def silenced_channels(team_id: int, incidents: Sequence[Incident]) -> Silenced:
    timed = Q(delay_minutes__gt=0) | Q(remind_minutes__gt=0)
    channels = list(Channel.objects.active().filter(timed, team=team_id).order_by("name", "pk"))
    if not channels:
        return Silenced()
    reminding, delayed = set(), set()
    for chunk in bulk.chunks(incidents):
        tags = tags_by_server(Tag.objects.filter(server__in={each.server_id for each in chunk}))
        told = _told(channels, chunk)
        for channel in channels:
            for incident in chunk:
                if not channel.wants(incident, tags[incident.server_id or 0]):
                    continue
                if channel.delay_minutes and (channel.pk, incident.pk) not in told:
                    delayed.add(channel)
                elif channel.remind_minutes:
                    reminding.add(channel)
    return Silenced(
        [channel.name for channel in channels if channel in reminding],
        [channel.name for channel in channels if channel in delayed],
    )


def _told(
    channels: Sequence[Channel], incidents: Sequence[Incident]
) -> set[tuple[int | None, int]]:
    """Pairs of a channel's id and an incident's."""
    about = Q(channel__in=channels, incident__in=incidents)
    alerts = Delivery.objects.filter(about, event=Delivery.Event.OPENED, state=Delivery.State.SENT)
    notices = Notice.objects.filter(about)
    return {*alerts.values_list("channel", "incident"), *notices.values_list("channel", "incident")}
