"""The write path for servers' parents. A parent is no part of a probe, so checks are left alone."""

import sys
from collections.abc import Container, Iterator, Mapping

from django.db.models import QuerySet

from monitoring.formatting import counted, listed
from portchecks import bulk
from portchecks.accounts import audit
from portchecks.accounts.models import Team
from portchecks.inventory import storage
from portchecks.inventory.models import Server
from portchecks.inventory.parents import MAX_DEPTH
from portchecks.inventory.validation import refusal


def set_parent(team: Team, servers: QuerySet[Server], parent: Server | None) -> int:
    """Returns how many servers it changed."""
    with storage.team_lock(team.pk):
        names = dict(servers.filter(team=team).order_by("pk").values_list("pk", "name"))
        parent_name, before = move(team.pk, names, parent)
        after = {"parent": parent_name}
        audit.record_bulk(team, "changed", "server", len(before), before, after=after)
    return len(before)


def move(
    team_id: int, names: Mapping[int, str], parent: Server | None
) -> tuple[str, dict[str, str]]:
    """Give a parent to these servers, which are stored ids with their names.

    Call it inside `team_lock`, or two people could each make half of a cycle. Returns the parent's
    name, and by name the former parent of each server that changed. No parent is an empty name.
    """
    parent_name = _stored_name(team_id, parent) if parent else ""
    parent_of = names_of_parents(team_id)
    moved = {pk: name for pk, name in names.items() if parent_of.get(name, "") != parent_name}
    before = {name: parent_of.get(name, "") for name in moved.values()}
    if parent:
        for _, sentence in faults(parent_of | dict.fromkeys(before, parent_name), before):
            raise refusal("parent", sentence)
    store(dict.fromkeys(moved, parent.pk if parent else None))
    return parent_name, before


def names_of_parents(team_id: int) -> dict[str, str]:
    """By the name of each server that has one."""
    children = Server.objects.filter(team=team_id, parent__isnull=False)
    rows = children.values_list("name", "parent__name").iterator()
    return {name: sys.intern(parent) for name, parent in rows}  # Many share a parent.


def faults(parent_of: Mapping[str, str], moved: Container[str]) -> Iterator[tuple[str, str]]:
    """Each moved server that closes a cycle or makes a chain too long, with a sentence."""
    blamed = set()
    for name in parent_of:
        chain = _chain(name, parent_of)
        if chain[-1] == name:
            suspects, sentence = [name], _describe_cycle(chain)
        elif len(set(chain)) > MAX_DEPTH + 1:
            suspects = chain[:-1]
            sentence = f"{name} would be reached through more than {MAX_DEPTH} servers in a row."
        else:
            continue
        culprit = next((each for each in suspects if each in moved), None)
        if culprit and culprit not in blamed:
            blamed.add(culprit)
            yield culprit, sentence


def store(parent_ids: Mapping[int, int | None]) -> None:
    """Call it inside `team_lock`."""
    for rows in bulk.chunks(sorted(parent_ids.items())):
        bulk.update(Server, ("id", "parent_id"), rows)


def orphans(servers: QuerySet[Server]) -> QuerySet[Server]:
    """Those that deleting these servers would leave without a parent."""
    ids = servers.values("pk")
    return Server.objects.filter(parent__in=ids).exclude(pk__in=ids).order_by("name")


def warn_of_orphans(servers: QuerySet[Server]) -> str:
    """For whoever is about to delete these servers. Empty if there is nothing to say."""
    names = list(orphans(servers).values_list("name", flat=True))
    if not names:
        return ""
    return f"{counted(len(names), 'server')} will be left without a parent: {listed(names)}."


def _stored_name(team_id: int, parent: Server) -> str:
    own = Server.objects.filter(team=team_id, pk=parent.pk)
    if not (name := own.values_list("name", flat=True).first()):
        raise refusal("parent", "The parent has been deleted, or is not one of the team's servers.")
    return name


def _chain(name: str, parent_of: Mapping[str, str]) -> list[str]:
    """The server and those above it, until one comes again or there is one too many."""
    chain = [name, parent_of[name]]
    while chain[-1] in parent_of and chain[-1] not in chain[:-1] and len(chain) <= MAX_DEPTH + 1:
        chain.append(parent_of[chain[-1]])
    return chain


def _describe_cycle(chain: list[str]) -> str:
    if len(chain) == 2:
        return f"{chain[0]} cannot be its own parent."
    return f"{chain[0]} would be reached through itself: {' → '.join(chain)}."
