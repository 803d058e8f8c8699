"""Imports a file of checks, all or nothing.

    formats   bytes to entries, by a reader for each format
    wishes    entries to one wish for each server and port, free of contradictions
    planning  wishes and what is stored to a plan, by the rules in `validation`
    report    a plan to text

Only the last step, storing the plan, holds a lock.
"""

from typing import BinaryIO

from portchecks.accounts import audit
from portchecks.accounts.models import Team
from portchecks.inventory import storage
from portchecks.inventory.importing.entries import Findings, ImportRefused
from portchecks.inventory.importing.formats import read_entries
from portchecks.inventory.importing.planning import Plan, Snapshot, make_plan
from portchecks.inventory.importing.wishes import gather_wishes

__all__ = ["ImportRefused", "Plan", "import_file"]


def import_file(team: Team, file: BinaryIO, *, prune: bool = False, dry_run: bool = False) -> Plan:
    """Returns what was done, or would be. Raises ImportRefused with every problem found."""
    findings = Findings()
    wishes = gather_wishes(read_entries(file, findings), findings)
    if prune and not wishes and not findings.problems:
        raise ImportRefused.because("The file lists no checks, so pruning would delete them all.")
    snapshot = Snapshot.take(team)
    plan = make_plan(wishes, snapshot, findings, prune=prune)
    if dry_run or plan.is_empty:
        return plan
    with storage.team_lock(team.pk):
        if (current := Snapshot.take(team)) != snapshot:
            plan = make_plan(wishes, current, findings, prune=prune)
        _store(plan)
        for action, kind, rows in (
            ("imported", "check", plan.new_checks),
            ("changed by import", "check", [change.row for change in plan.changed_checks]),
            ("changed by import", "server", [change.row for change in plan.changed_servers]),
            ("pruned", "check", plan.pruned_checks),
        ):
            audit.record_bulk(team, action, kind, len(rows), rows)
    return plan


def _store(plan: Plan) -> None:
    # New rows go first. They are most of the work, and lock nothing that a running probe needs.
    storage.add_servers(plan.new_servers)
    storage.add_checks(plan.new_checks)
    storage.remove_checks([check.pk for check in plan.pruned_checks])
    storage.remove_servers([server.pk for server in plan.pruned_servers])
    storage.change_checks(plan.changed_checks)
    storage.change_servers(plan.changed_servers)
