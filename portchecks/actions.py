"""What can be done to many servers or checks at once, from the pages and the API alike."""

from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet

from monitoring.formatting import counted
from portchecks.accounts.models import Team
from portchecks.inventory import parenting, profiles, tagging, writes
from portchecks.inventory.filters import Filter
from portchecks.inventory.models import Check, Server
from portchecks.probing import dispatch

ACTIONS = {
    "check_now": "Check now",
    "pause": "Pause",
    "resume": "Resume",
    "interval": "Set interval",
    "tag": "Add tags",
    "untag": "Remove tags",
    "profile": "Apply a profile",
    "parent": "Set parent",
    "delete": "Delete",
}

# An action returns the sentence that says what it did.
Action = Callable[[QuerySet[Check]], str]


def pause(checks: QuerySet[Check]) -> str:
    return f"Paused {counted(writes.set_paused(checks, True), 'port')}."


def resume(checks: QuerySet[Check]) -> str:
    resumed = writes.set_paused(checks, False)
    dispatch.check_now(checks)
    return f"Resumed {counted(resumed, 'port')}."


def check_now(checks: QuerySet[Check]) -> str:
    if count := dispatch.check_now(checks):
        return f"Checking {counted(count, 'port')} now."
    return "Nothing to check: resume a port first."


def _set_parent(team: Team, servers: QuerySet[Server], parent: Server | None) -> str:
    if not parent:
        changed = parenting.set_parent(team, servers, None)
        return f"Removed the parent of {counted(changed, 'server')}."
    # Whoever selects a whole site selects its gateway too.
    changed = parenting.set_parent(team, servers.exclude(pk=parent.pk), parent)
    return f"Made {parent} the parent of {counted(changed, 'server')}."


def act_on_many(
    team: Team,
    servers: QuerySet[Server],
    checks: QuerySet[Check],
    wanted: Filter,
    fields: dict[str, Any],
) -> str:
    match fields["action"]:
        case "interval":
            changed = writes.set_interval(team, checks, fields["interval"])
            return f"Changed the interval of {counted(changed, 'port')}."
        case "tag":
            return f"Tagged {counted(tagging.add_tags(team, servers, fields['tags']), 'server')}."
        case "untag":
            changed = tagging.remove_tags(team, servers, fields["tags"])
            return f"Untagged {counted(changed, 'server')}."
        case "profile":
            profile = profiles.profile_named(team, fields["profile"]) if fields["profile"] else None
            changed = profiles.apply_profile(team, servers, profile)
            return f"Set the profile of {counted(changed, 'server')}."
        case "parent":
            return _set_parent(team, servers, fields["parent"])
        case "delete" if wanted.narrows_checks:
            return f"Deleted {counted(writes.delete_checks(checks), 'check')}."
        case "delete":
            return f"Deleted {counted(writes.delete_servers(team, servers), 'server')}."
    return {"pause": pause, "resume": resume, "check_now": check_now}[fields["action"]](checks)
