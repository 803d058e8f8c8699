"""Compares the desired state in a file with what is stored. Nothing here writes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from django.core.exceptions import ValidationError

from portchecks.accounts.models import Team
from portchecks.inventory import validation
from portchecks.inventory.importing.desired import DesiredServer
from portchecks.inventory.importing.entries import Diagnostics, ImportRefused, Remark
from portchecks.inventory.models import Check, Server
from portchecks.inventory.storage import Edit, replaced
from portchecks.inventory.validation import CHECK_OPTIONS, SERVER_FIELDS

# An id, then the values of SERVER_FIELDS or CHECK_OPTIONS. Far smaller than a model instance.
Stored = tuple[Any, ...]


@dataclass(frozen=True)
class Snapshot:
    team: Team
    servers: dict[str, Stored]  # By name.
    checks: dict[int, dict[int, Stored]]  # By server id, then port.

    @classmethod
    def take(cls, team: Team) -> Self:
        servers = Server.objects.of(team).values_list("pk", *SERVER_FIELDS)
        checks: dict[int, dict[int, Stored]] = defaultdict(dict)
        for row in Check.objects.of(team).values_list("server", "port", "pk", *CHECK_OPTIONS):
            checks[row[0]][row[1]] = row[2:]
        return cls(team, {row[1]: row for row in servers}, dict(checks))


@dataclass
class Plan:
    """Every check in it has its `server` at hand, so that a preview needs no query."""

    notes: list[Remark]
    setup_changes: Sequence[str] = ()
    new_servers: list[Server] = field(default_factory=list)
    changed_servers: list[Edit[Server]] = field(default_factory=list)
    pruned_servers: list[Server] = field(default_factory=list)
    new_checks: list[Check] = field(default_factory=list)
    changed_checks: list[Edit[Check]] = field(default_factory=list)
    pruned_checks: list[Check] = field(default_factory=list)
    unchanged_checks: int = 0

    @property
    def is_empty(self) -> bool:
        return not (
            self.new_checks
            or self.changed_checks
            or self.pruned_checks
            or self.new_servers
            or self.changed_servers
            or self.setup_changes
        )


def make_plan(
    servers: dict[str, DesiredServer],
    snapshot: Snapshot,
    diagnostics: Diagnostics,
    *,
    prune: bool,
    setup_changes: Sequence[str],
) -> Plan:
    """Raises ImportRefused if this or an earlier step found a problem."""
    planner = _Planner(snapshot, diagnostics, prune, Plan(diagnostics.notes, setup_changes))
    for name, desired in servers.items():
        planner.plan_checks(planner.plan_server(name, desired), desired)
    if prune:
        for name in sorted(snapshot.servers.keys() - servers.keys()):
            planner.prune_server(name)
    planner.require_room_in_team()
    if diagnostics.problems:
        raise ImportRefused(diagnostics.problems)
    return planner.plan


@dataclass
class _Planner:
    snapshot: Snapshot
    diagnostics: Diagnostics
    prune: bool
    plan: Plan

    def plan_server(self, name: str, desired: DesiredServer) -> Server:
        pk, *values = self.snapshot.servers.get(name, [None])
        stored = dict(zip(SERVER_FIELDS, values, strict=True)) if pk else None
        try:
            fields = validation.clean_server(desired.fields, stored)
        except ValidationError as error:
            self._refuse(desired.line, error)
            return Server(pk=pk, name=name)  # Its checks may have faults to report too.
        server = Server(pk=pk, team_id=self.snapshot.team.pk, **fields)
        if stored is None:
            self.plan.new_servers.append(server)
        elif before := replaced(stored, fields):
            self.plan.changed_servers.append(Edit(server, before))
        return server

    def plan_checks(self, server: Server, desired: DesiredServer) -> None:
        existing = self.snapshot.checks.get(server.pk, {})
        team, refused_line = self.snapshot.team, None
        for port, (line, changes) in desired.checks.items():
            pk, *values = existing.get(port, [None])
            stored = dict(zip(CHECK_OPTIONS, values, strict=True)) if pk else None
            try:
                if not stored and "interval" not in changes:
                    changes = changes | {"interval": team.usual_interval}  # noqa: PLW2901
                fields = validation.clean_check(changes, stored)
                before_interval = stored["interval"] if stored else None
                validation.require_allowed_interval(team, fields["interval"], before_interval)
            except ValidationError as error:
                # The ports of one line share their faults.
                if line is None or line != refused_line:
                    self._refuse(line, error)
                refused_line = line
                continue
            if stored is None:
                self.plan.new_checks.append(Check(server=server, port=port, **fields))
            elif before := replaced(stored, fields):
                check = Check(pk=pk, server=server, port=port, **fields)
                self.plan.changed_checks.append(Edit(check, before))
            else:
                self.plan.unchanged_checks += 1

        unlisted = {port: row for port, row in existing.items() if port not in desired.checks}
        if self.prune:
            self._prune_checks(server, unlisted)
        try:
            total = len(desired.checks) + (0 if self.prune else len(unlisted))
            validation.require_room_on_server(server.name, total)
        except ValidationError as error:
            self._refuse(max(check.line or 0 for check in desired.checks.values()) or None, error)

    def prune_server(self, name: str) -> None:
        pk, *values = self.snapshot.servers[name]
        # An export cannot list a server without checks, and must import with no change.
        if checks := self.snapshot.checks.get(pk):
            server = Server(pk=pk, **dict(zip(SERVER_FIELDS, values, strict=True)))
            self.plan.pruned_servers.append(server)
            self._prune_checks(server, checks)

    def require_room_in_team(self) -> None:
        growth = len(self.plan.new_checks) - len(self.plan.pruned_checks)
        if growth > 0:
            try:
                stored = sum(map(len, self.snapshot.checks.values()))
                validation.require_room_in_team(self.snapshot.team, stored + growth)
            except ValidationError as error:
                self._refuse(None, error)

    def _prune_checks(self, server: Server, checks: dict[int, Stored]) -> None:
        self.plan.pruned_checks += [
            Check(pk=row[0], server=server, port=port) for port, row in sorted(checks.items())
        ]

    def _refuse(self, line: int | None, error: ValidationError) -> None:
        for sentence in error.messages:
            self.diagnostics.problem(line, sentence)
