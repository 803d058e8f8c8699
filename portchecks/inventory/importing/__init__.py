"""Imports a file of checks, all or nothing.

    formats   bytes to entries, by a reader for each format
    desired   entries to the desired state of each server and port, free of contradictions
    planning  the desired state and what is stored to a plan, by the rules in `validation`
    setup     the same for what only our YAML holds: tags, profiles and windows
    report    a plan to text

Only the last step, storing the plan, holds a lock.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, Protocol, TypeVar

from django.core.exceptions import ValidationError

from portchecks import bulk
from portchecks.accounts import audit
from portchecks.accounts.models import Team
from portchecks.inventory import storage
from portchecks.inventory.importing.desired import desired_state
from portchecks.inventory.importing.entries import Diagnostics, ImportRefused
from portchecks.inventory.importing.formats import read_entries
from portchecks.inventory.importing.planning import Plan, Snapshot, make_plan
from portchecks.inventory.importing.setup import SetupPlan, blank_setup

__all__ = ["ImportRefused", "Plan", "import_file"]

_Item = TypeVar("_Item")


class Track(Protocol):
    def __call__(self, items: Iterable[_Item], /, *, description: str) -> Iterable[_Item]: ...


def _untracked(items: Iterable[_Item], /, *, description: str) -> Iterable[_Item]:
    return items


def import_file(
    team: Team,
    file: BinaryIO,
    *,
    prune: bool = False,
    dry_run: bool = False,
    path: Path | None = None,
    track: Track = _untracked,
) -> Plan:
    """Returns what was done, or would be. Raises ImportRefused with every problem found.

    Only with its `path` may the file be a database.
    """
    diagnostics, setup = Diagnostics(), blank_setup(team)
    entries = track(read_entries(file, diagnostics, setup, path), description="Reading")
    desired = desired_state(entries, diagnostics)
    if prune and not desired and not diagnostics.problems:
        raise ImportRefused.because("The file lists no checks, so pruning would delete them all.")
    rest = SetupPlan(team, setup, diagnostics, prune=prune)
    snapshot = Snapshot.take(team)
    plan = make_plan(desired, snapshot, diagnostics, prune=prune, setup_changes=rest.changes)
    if dry_run or plan.is_empty:
        return plan
    try:
        with storage.team_lock(team.pk):
            if (current := Snapshot.take(team)) != snapshot:
                plan = make_plan(
                    desired, current, diagnostics, prune=prune, setup_changes=rest.changes
                )
            _store(team, plan, track)
            rest.store()
    except ValidationError as refusal:  # Someone else changed the team meanwhile.
        raise ImportRefused.because(" ".join(refusal.messages)) from None
    return plan


def _store(team: Team, plan: Plan, track: Track) -> None:
    # New rows go first. They are most of the work, and lock nothing that a running probe needs.
    storage.add_servers(plan.new_servers)
    for chunk in track(list(bulk.chunks(plan.new_checks)), description="Storing"):
        storage.add_checks(chunk)
    storage.relink([check.pk for check in plan.new_checks] if team.profiles.exists() else [])
    storage.remove_checks([check.pk for check in plan.pruned_checks])
    storage.remove_servers([server.pk for server in plan.pruned_servers])
    storage.change_checks(plan.changed_checks)
    storage.change_servers(plan.changed_servers)
    for action, kind, rows in (
        ("imported", "check", plan.new_checks),
        ("changed by import", "check", [change.row for change in plan.changed_checks]),
        ("changed by import", "server", [change.row for change in plan.changed_servers]),
        ("pruned", "check", plan.pruned_checks),
    ):
        audit.record_bulk(team, action, kind, len(rows), rows)
