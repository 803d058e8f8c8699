"""The write path for servers and checks. Each function is one transaction.

A refusal is a ValidationError keyed by field name. Changes are compared with the stored row,
because a model form has already written to the instance that it passes.
"""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from itertools import islice
from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS
from django.db.models import QuerySet

from monitoring.ports import MAX_PORT
from portchecks.accounts.models import Team
from portchecks.inventory import storage, validation
from portchecks.inventory.models import Check, Server
from portchecks.inventory.validation import CHECK_OPTIONS, SERVER_FIELDS, Fields, refusal


def create_server(team: Team, *, host: str, name: str = "", family: str = "both") -> Server:
    """The name defaults to the host."""
    server = Server(
        team=team, **validation.clean_server({"name": name, "host": host, "family": family})
    )
    with storage.team_lock(team.pk):
        _require_free_name(team.pk, server.name)
        storage.add_servers([server])
    return server


def update_server(server: Server, **changes: Any) -> Server:
    with storage.team_lock(server.team_id):
        stored = _stored(server, *SERVER_FIELDS)
        fields = validation.clean_server(changes, stored)
        if fields["name"] != stored["name"]:
            _require_free_name(server.team_id, fields["name"])
        row = Server(pk=server.pk, team_id=server.team_id, **fields)
        storage.change_servers([storage.Change(row, storage.replaced(stored, fields))])
    vars(server).update(fields)
    return server


def delete_server(server: Server) -> None:
    with storage.team_lock(server.team_id):
        storage.remove_servers([server.pk])


def create_checks(server: Server, ports: Iterable[int], **fields: Any) -> list[Check]:
    """One check for each port, all or none."""
    ports = list(dict.fromkeys(islice(ports, MAX_PORT)))
    if not ports:
        raise refusal("port", "Enter at least one port.")
    validation.require_room_on_server(server.name, len(ports))
    checks = [
        Check(server=server, **validation.clean_check({**fields, "port": port})) for port in ports
    ]
    with storage.team_lock(server.team_id):
        name = _stored(server, "name")["name"]
        _require_free_ports(server.pk, ports)
        validation.require_room_on_server(
            name, Check.objects.filter(server=server).count() + len(ports)
        )
        validation.require_room_in_team(Check.objects.of(server.team).count() + len(ports))
        storage.add_checks(checks)
        return list(server.checks.filter(port__in=ports).order_by("pk"))


def update_check(check: Check, **changes: Any) -> Check:
    with storage.team_lock(check.server.team_id):
        stored = _stored(check, "port", *CHECK_OPTIONS)
        fields = validation.clean_check(changes, stored)
        if fields["port"] != stored["port"]:
            _require_free_ports(check.server_id, [fields["port"]])
        row = Check(pk=check.pk, server_id=check.server_id, **fields)
        storage.change_checks([storage.Change(row, storage.replaced(stored, fields))])
    vars(check).update(fields)
    return check


def set_paused(checks: QuerySet[Check], paused: bool) -> int:
    """Returns how many checks it changed."""
    with _lock_teams_of(checks):
        ids = _ids(checks, paused=not paused)
        storage.set_paused(ids, paused)
    return len(ids)


def delete_checks(checks: QuerySet[Check]) -> int:
    """Returns how many checks it deleted."""
    with _lock_teams_of(checks):
        ids = _ids(checks)
        storage.remove_checks(ids)
    return len(ids)


def _stored(instance: Server | Check, *names: str) -> Fields:
    stored = type(instance).objects.filter(pk=instance.pk).values(*names).first()
    if stored is None:
        raise refusal(NON_FIELD_ERRORS, f"This {instance._meta.verbose_name} has been deleted.")
    return dict(stored)


def _require_free_name(team_id: int, name: str) -> None:
    if Server.objects.filter(team=team_id, name=name).exists():
        raise refusal("name", f"The team already has a server named {name}.")


def _require_free_ports(server_id: int, ports: list[int]) -> None:
    clashes = Check.objects.filter(server=server_id, port__in=ports).order_by("port")
    if taken := [str(port) for port in clashes.values_list("port", flat=True)]:
        noun = "a check on port" if len(taken) == 1 else "checks on ports"
        raise refusal("port", f"This server already has {noun} {', '.join(taken)}.")


def _lock_teams_of(checks: QuerySet[Check]) -> AbstractContextManager[None]:
    servers = Server.objects.filter(checks__in=checks.values("pk"))
    return storage.team_lock(*servers.values_list("team", flat=True).distinct())


def _ids(checks: QuerySet[Check], **filters: Any) -> list[int]:
    chosen = Check.objects.filter(pk__in=checks.values("pk"), **filters)
    return list(chosen.order_by("pk").values_list("pk", flat=True))
