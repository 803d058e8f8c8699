"""Stores validated changes, one or many, and keeps the schedule in step.

Only the write path and the importer call this, inside `team_lock`.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from operator import attrgetter
from typing import Generic, TypeVar

from django.db import transaction

from portchecks.accounts.activity import touch
from portchecks.accounts.models import Team
from portchecks.inventory import bulk, scheduling
from portchecks.inventory.models import Check, CheckState, Profile, Server
from portchecks.inventory.validation import CHECK_OPTIONS, SERVER_FIELDS, Fields

T = TypeVar("T")
Row = TypeVar("Row", Server, Check)

# Rows to a statement: well below SQLite's limit on variables.
_PIECE = 2000
# After a change to one of these, the verdict no longer describes the check.
_WHAT_IS_ASKED = {"port", "expected", "paused"}
_SET_BY_PROFILE = {"port", "expected", "interval"}
_COSMETIC = {"name", "label"}
_COLUMNS = {Server: ("team_id", *SERVER_FIELDS), Check: ("server_id", "port", *CHECK_OPTIONS)}


@dataclass(frozen=True, slots=True)
class Change(Generic[Row]):
    row: Row  # As it is to be, with every field set.
    before: Fields  # The stored values of the fields that differ.


@contextmanager
def team_lock(*team_ids: int) -> Iterator[None]:
    """A transaction in which nobody else changes these teams' servers and checks."""
    with transaction.atomic():
        # NO KEY lets workers go on inserting rows that refer to the team. SQLite has no row
        # locks, but there the transaction itself takes the write lock.
        teams = Team.objects.filter(pk__in=team_ids).order_by("pk")
        list(teams.select_for_update(no_key=True).values_list("pk"))
        yield
        touch(*team_ids)


def add_servers(servers: Sequence[Server]) -> None:
    Server.objects.bulk_create(servers, batch_size=_PIECE)


def add_checks(checks: Sequence[Check]) -> None:
    for piece in pieces(checks):
        for check in piece:
            vars(check)["server_id"] = check.server.pk  # A new server had no id until now.
        bulk.insert(Check, _COLUMNS[Check], list(map(attrgetter(*_COLUMNS[Check]), piece)))
        stored = Check.objects.filter(server__in={check.server_id for check in piece})
        ids = {row[:2]: row[2] for row in stored.values_list("server", "port", "pk")}
        for check in piece:
            check.pk = ids[check.server_id, check.port]
    scheduling.start(checks)


def change_servers(changes: Sequence[Change[Server]]) -> None:
    _overwrite(Server, changes)
    moved = [change.row.pk for change in changes if change.before.keys() - _COSMETIC]
    for piece in pieces(moved):
        scheduling.restart(_to_schedule(server__in=piece), forget_verdict=True)


def change_checks(changes: Sequence[Change[Check]]) -> None:
    _overwrite(Check, changes)
    relink([change.row.pk for change in changes if change.before.keys() & _SET_BY_PROFILE])
    asked_anew, retimed = [], []
    for change in sorted(changes, key=attrgetter("row.pk")):
        if change.before.keys() & _WHAT_IS_ASKED:
            asked_anew.append(change.row)
        elif change.before.keys() - _COSMETIC:
            retimed.append(change.row)
    scheduling.restart(asked_anew, forget_verdict=True)
    scheduling.restart(retimed, forget_verdict=False)


def relink(ids: Sequence[int]) -> None:
    """A check that is made to equal its server's profile follows it. Any other is an override."""
    for piece in pieces(ids):
        checks = Check.objects.filter(pk__in=piece)
        rows = list(
            checks.exclude(server__profile=None).values_list(
                "pk", "server__profile", "port", "expected", "interval"
            )
        )
        profiles = Profile.objects.in_bulk({row[1] for row in rows})
        asked = {pk: profile.checks for pk, profile in profiles.items()}
        equal = [pk for pk, of, port, *values in rows if asked[of].get(port) == tuple(values)]
        checks.filter(linked=True).update(linked=False)
        checks.filter(pk__in=equal).update(linked=True)


def set_paused(ids: Sequence[int], paused: bool) -> None:
    for piece in pieces(ids):
        Check.objects.filter(pk__in=piece).update(paused=paused)
        scheduling.restart(_to_schedule(pk__in=piece), forget_verdict=True)


def set_interval(ids: Sequence[int], interval: int) -> None:
    for piece in pieces(ids):
        Check.objects.filter(pk__in=piece).update(interval=interval)
        scheduling.restart(_to_schedule(pk__in=piece), forget_verdict=False)
    relink(ids)


def remove_checks(ids: Sequence[int]) -> None:
    for piece in pieces(ids):
        # State rows go first, as recording locks them first.
        CheckState.objects.filter(pk__in=piece).delete()
        Check.objects.filter(pk__in=piece).only("pk").delete()


def remove_servers(ids: Sequence[int]) -> None:
    for piece in pieces(ids):
        remove_checks(list(Check.objects.filter(server__in=piece).values_list("pk", flat=True)))
        Server.objects.filter(pk__in=piece).only("pk").delete()


def replaced(stored: Fields, wanted: Fields) -> Fields:
    """The stored values that `wanted` replaces."""
    return {name: stored[name] for name, value in wanted.items() if value != stored[name]}


def pieces(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[at : at + _PIECE] for at in range(0, len(items), _PIECE))


def _overwrite(model: type[Row], changes: Sequence[Change[Row]]) -> None:
    # An upsert of rows that exist: bulk_update builds a CASE for each value, many times slower.
    columns = ("id", *_COLUMNS[model])
    values = attrgetter(*columns)
    for piece in pieces([values(change.row) for change in changes if change.before]):
        bulk.insert(model, columns, piece, or_update=_COLUMNS[model])


def _to_schedule(**filters: Sequence[int]) -> list[Check]:
    return list(Check.objects.filter(**filters).only("interval", "paused").order_by("pk"))
