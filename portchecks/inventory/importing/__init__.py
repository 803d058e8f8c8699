"""Imports a file of checks, all or nothing.

    formats      bytes to entries, by a reader for each format
    desired      entries to the desired state of each server and port, free of contradictions
    stored       what the team has of those servers
    planning     the desired state and what is stored to a `plan`, by the rules in `validation`
    setup        the same for what only our YAML holds: tags, profiles and windows
    reparenting  the same for parents, which tie one server to another
    storing      a plan to the database
    report       a plan to text

Only storing holds a lock. No step holds an object for each row: they pass through `packing`.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, TypeVar

from django.core.exceptions import ValidationError

from portchecks.accounts.models import Team
from portchecks.inventory import storage
from portchecks.inventory.importing.desired import desired_state
from portchecks.inventory.importing.entries import Diagnostics, ImportRefused
from portchecks.inventory.importing.formats import read_entries
from portchecks.inventory.importing.plan import Plan
from portchecks.inventory.importing.planning import make_plan
from portchecks.inventory.importing.reparenting import plan_parents, store_parents
from portchecks.inventory.importing.setup import SetupPlan, blank_setup
from portchecks.inventory.importing.stored import Snapshot
from portchecks.inventory.importing.storing import Track, store

__all__ = ["ImportRefused", "Plan", "Track", "import_file"]

_Item = TypeVar("_Item")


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
    if prune and not desired.names and not diagnostics.problems:
        raise ImportRefused.because("The file lists no checks, so pruning would delete them all.")
    rest = SetupPlan(team, setup, diagnostics, prune=prune)
    snapshot = Snapshot.take(team, desired.names, prune=prune)
    parents = plan_parents(desired, snapshot, diagnostics, prunes_bare=setup.is_whole)
    rows = make_plan(desired.servers, snapshot, diagnostics, prune=prune)
    plan = rows.as_plan(diagnostics.notes, rest.changes, parents)
    if dry_run or plan.is_empty:
        return plan
    try:
        with storage.team_lock(team.pk):
            if (current := Snapshot.take(team, desired.names, prune=prune)) != snapshot:
                rows = make_plan(desired.servers, current, diagnostics, prune=prune)
            # The snapshot holds no parents, and someone may have made half a cycle meanwhile.
            parents = plan_parents(desired, current, diagnostics, prunes_bare=setup.is_whole)
            if diagnostics.problems:
                raise ImportRefused(diagnostics.problems)
            store(team, rows, track)
            store_parents(team, parents)
            rest.store()
    except ValidationError as refusal:  # Someone else changed the team meanwhile.
        raise ImportRefused.because(" ".join(refusal.messages)) from None
    return rows.as_plan(diagnostics.notes, rest.changes, parents)
