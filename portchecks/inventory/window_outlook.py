"""What maintenance windows will do, for people who plan them and pages that show them."""

from collections.abc import Collection, Container, Mapping
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q

from monitoring.recurrence import Repeat
from portchecks.inventory.models import Window


class Outlook(NamedTuple):
    quiet_until: dict[int, datetime]  # By each server that is in maintenance.
    next_change: datetime | None  # When a window next starts or ends for one of the servers.


def outlook(team_id: int, tags: Mapping[int, Collection[str]], now: datetime) -> Outlook:
    """For the servers that are the keys of `tags`, in one query."""
    all_tags = {tag for of_server in tags.values() for tag in of_server}
    relevant = Q(server__in=list(tags)) | Q(server=None, tag__in=["", *all_tags])
    ends: dict[int, datetime] = {}
    changes = []
    for window in Window.objects.filter(relevant, team=team_id):
        if start := window.recurrence.next_start(now):
            changes.append(start)
        if end := window.recurrence.end_of_current(now):
            changes.append(end)
            for server_id in _covered(window, tags):
                ends[server_id] = max(end, ends.get(server_id, end))
    return Outlook(ends, min(changes, default=None))


def next_starts(window: Window, now: datetime, count: int = 3) -> list[datetime]:
    starts: list[datetime] = []
    while len(starts) < count and (start := window.recurrence.next_start(now)):
        starts.append(now := start)
    return starts


def is_over(window: Window, now: datetime) -> bool:
    return not (window.recurrence.end_of_current(now) or window.recurrence.next_start(now))


def doubts(window: Window, tags_in_use: Container[str], now: datetime) -> dict[str, str]:
    """By field, why it will not do what it seems to say.

    These are not rules of the write path: a window that was right once must stay storable.
    """
    found = {}
    if is_over(window, now):
        found["first_day"] = "This time has passed, so the window will not apply."
    if window.tag and window.tag not in tags_in_use:
        found["tag"] = f"No server has the tag {window.tag}, so the window covers nothing."
    return found


def doubt_of_weekdays(repeat: str, weekdays: Collection[int]) -> dict[str, str]:
    """Ask before the window is cleaned, which drops them."""
    if weekdays and repeat != Repeat.WEEKLY:
        return {"weekdays": "Weekdays count only for a window that repeats weekly."}
    return {}


def _covered(window: Window, tags: Mapping[int, Collection[str]]) -> Collection[int]:
    if window.server_id:
        return [window.server_id]
    return [pk for pk, of_server in tags.items() if not window.tag or window.tag in of_server]
