"""Stores validated changes, one or many, and keeps the schedule in step.

Only `writes` and the importer call this, inside `team_lock`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from django.db import transaction
from django.db.models import QuerySet

from portchecks.accounts.models import Team
from portchecks.inventory import scheduling
from portchecks.inventory.models import Check, CheckState, Server
from portchecks.inventory.validation import Fields

T = TypeVar("T")

# Rows to a statement: well below SQLite's limit on variables.
_PIECE = 2000
# After a change to one of these, the verdict no longer describes the check.
_WHAT_IS_ASKED = {"host", "family", "port", "expected", "paused"}
_COSMETIC = {"name", "label"}


@contextmanager
def team_lock(*team_ids: int) -> Iterator[None]:
    """A transaction in which nobody else changes these teams' servers and checks."""
    with transaction.atomic():
        # NO KEY lets workers go on inserting rows that refer to the team. SQLite has no row
        # locks, but there the transaction itself takes the write lock.
        teams = Team.objects.filter(pk__in=team_ids).order_by("pk")
        list(teams.select_for_update(no_key=True).values_list("pk"))
        yield


def add_servers(servers: Sequence[Server]) -> None:
    Server.objects.bulk_create(servers, batch_size=_PIECE)


def add_checks(checks: Sequence[Check]) -> None:
    Check.objects.bulk_create(checks, batch_size=_PIECE)
    scheduling.start(checks)


def change_servers(changes: Iterable[tuple[int, Fields]]) -> None:
    """Take pairs of a server's id and the fields that differ from what is stored."""
    for ids, fields in _alike(changes):
        Server.objects.filter(pk__in=ids).update(**fields)
        _reschedule(Check.objects.filter(server__in=ids), fields)


def change_checks(changes: Iterable[tuple[int, Fields]]) -> None:
    """Take pairs of a check's id and the fields that differ from what is stored."""
    for ids, fields in _alike(changes):
        checks = Check.objects.filter(pk__in=ids)
        checks.update(**fields)
        _reschedule(checks, fields)


def remove_checks(ids: Sequence[int]) -> None:
    for piece in pieces(ids):
        # State rows go first, as recording locks them first.
        CheckState.objects.filter(pk__in=piece).delete()
        Check.objects.filter(pk__in=piece).only("pk").delete()


def remove_servers(ids: Sequence[int]) -> None:
    for piece in pieces(ids):
        remove_checks(list(Check.objects.filter(server__in=piece).values_list("pk", flat=True)))
        Server.objects.filter(pk__in=piece).only("pk").delete()


def differences(stored: Fields, wanted: Fields) -> Fields:
    return {name: value for name, value in wanted.items() if value != stored[name]}


def pieces(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[at : at + _PIECE] for at in range(0, len(items), _PIECE))


def _alike(changes: Iterable[tuple[int, Fields]]) -> Iterator[tuple[Sequence[int], Fields]]:
    """Group the rows that get the same change, so that they share a statement."""
    groups = defaultdict(list)
    for pk, fields in changes:
        if fields:
            groups[tuple(fields.items())].append(pk)
    for items, ids in groups.items():
        for piece in pieces(ids):
            yield piece, dict(items)


def _reschedule(checks: QuerySet[Check], changed: Fields) -> None:
    if changed.keys() - _COSMETIC:
        scheduling.restart(
            list(checks.only("interval", "paused").order_by("pk")),
            forget_verdict=not _WHAT_IS_ASKED.isdisjoint(changed),
        )
