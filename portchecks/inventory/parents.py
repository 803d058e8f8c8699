"""Which servers are reached through which."""

from collections.abc import Collection

from portchecks import bulk
from portchecks.inventory.models import Server

# How many servers may stand above another.
MAX_DEPTH = 10


def ancestors(server_ids: Collection[int]) -> dict[int, list[int]]:
    """For each of those that has a parent: that, its parent, and so on."""
    parent_of: dict[int, int] = {}
    level = set(server_ids)
    for _ in range(MAX_DEPTH):
        found = {
            pk: parent
            for chunk in bulk.chunks(sorted(level))
            for pk, parent in Server.objects.filter(pk__in=chunk).values_list("pk", "parent")
            if parent
        }
        parent_of |= found
        level = set(found.values()) - parent_of.keys()
    chains = {pk: [parent_of[pk]] for pk in server_ids if pk in parent_of}
    for chain in chains.values():
        while chain[-1] in parent_of and len(chain) < MAX_DEPTH:
            chain.append(parent_of[chain[-1]])
    return chains


def descendants(server_ids: Collection[int]) -> set[int]:
    """All that are reached through any of those."""
    found: set[int] = set()
    level = set(server_ids)
    while level:
        children = {
            pk
            for chunk in bulk.chunks(sorted(level))
            for pk in Server.objects.filter(parent__in=chunk).values_list("pk", flat=True)
        }
        level = children - found
        found |= children
    return found
