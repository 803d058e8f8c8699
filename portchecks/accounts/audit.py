"""Who changed what. Record inside the change's own transaction, so both commit or neither does.

    audit.record(team, "changed", "server", server.name, before={...}, after={...})
    audit.record_bulk(team, "paused", "check", count, names)

Who acts is set once, where work enters: the middleware names the signed-in person, and outside
any `acting_as` it is the command line.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

from django.db import connection
from django.db.transaction import TransactionManagementError

from portchecks.accounts.models import ActorKind, AuditEntry, Team, User

SAMPLE_SIZE = 20
_NAME_LENGTH = 300

Values = Mapping[str, Any]


class Actor(NamedTuple):
    kind: ActorKind
    name: str


COMMAND_LINE = Actor(ActorKind.COMMAND, "The command line")
PORTCHECKS = Actor(ActorKind.SYSTEM, "Portchecks")
_actor = ContextVar("actor", default=COMMAND_LINE)


def actor() -> Actor:
    return _actor.get()


def act_as(someone: Actor) -> None:
    """Inside `acting_as`, for work that learns only later who is acting."""
    _actor.set(someone)


def person(user: User) -> Actor:
    return Actor(ActorKind.PERSON, user.email)


@contextmanager
def acting_as(actor: Actor) -> Iterator[None]:
    token = _actor.set(actor)
    try:
        yield
    finally:
        _actor.reset(token)


def record(
    team: Team | None,
    action: str,
    kind: str,
    name: str,
    *,
    before: Values | None = None,
    after: Values | None = None,
) -> None:
    """One object. Given both sides, keep the values that differ, and no entry if none does.

    `action` is a verb in the past tense and `kind` a singular noun. Values are shown to the
    team as they are: write "5m", not 300, and never a secret.
    """
    if before is not None and after is not None:
        changed = [key for key in {**before, **after} if before.get(key) != after.get(key)]
        if not changed:
            return
        before = {key: before[key] for key in changed if key in before}
        after = {key: after[key] for key in changed if key in after}
    _write(team, action, kind, before, after, name=name[:_NAME_LENGTH])


def record_bulk(
    team: Team,
    action: str,
    kind: str,
    count: int,
    names: Iterable[object],
    *,
    before: Values | None = None,
    after: Values | None = None,
) -> None:
    """One entry for `count` objects, with the first SAMPLE_SIZE names. Slice a queryset first."""
    if count:
        sample = [str(name)[:_NAME_LENGTH] for name in islice(names, SAMPLE_SIZE)]
        _write(team, action, kind, before, after, count=count, sample=sample)


def _write(
    team: Team | None,
    action: str,
    kind: str,
    before: Values | None,
    after: Values | None,
    **subject: Any,
) -> None:
    if not connection.in_atomic_block:
        raise TransactionManagementError("Record a change inside its transaction.")
    AuditEntry.objects.create(
        team=team,
        actor_kind=actor().kind,
        actor=actor().name,
        action=action,
        kind=kind,
        before=dict(before or {}),
        after=dict(after or {}),
        **subject,
    )


def prune(before: datetime, limit: int) -> int:
    """Delete up to `limit` entries made before then. Return how many went."""
    old = AuditEntry.objects.filter(at__lt=before).order_by("at").values("pk")[:limit]
    return AuditEntry.objects.filter(pk__in=old).delete()[0]
