"""A team's servers as the dashboard lists them, in a fixed number of queries."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Count
from django.db.models.functions import Lower

from portchecks.accounts.models import Team
from portchecks.inventory.filters import Filter
from portchecks.inventory.models import Check, Server, Status, Tag
from portchecks.inventory.tagging import tags_by_server

PORTS_SHOWN = 12
# A status, with deviations told apart by their direction. What needs attention most is first.
CONDITIONS = {
    "exposed": Filter(status="deviating", expected="closed"),
    "down": Filter(status="deviating", expected="open"),
    **{status: Filter(status=status) for status in Status.values if status != Status.DEVIATING},
}
PROBLEMS = ("exposed", "down", "unknown", "stale")
URGENCY = {condition: rank for rank, condition in enumerate(CONDITIONS)}
SORTS = {"": "Needs attention", "name": "Name", "host": "Host", "newest": "Newest"}


class Port(NamedTuple):
    check_id: int
    number: int
    expected: str
    condition: str


@dataclass(frozen=True)
class ServerRow:
    server: Server
    tags: list[str]
    ports: list[Port]
    more_ports: int


def condition_of(status: str, expected: str) -> str:
    if status != Status.DEVIATING:
        return status
    return "exposed" if expected == "closed" else "down"


def survey(team: Team, wanted: Filter, sort: str) -> tuple[list[int], dict[str, int]]:
    """The ids of the servers that match, and the team's count of checks in each condition."""
    totals: Counter[str] = Counter()
    worst: dict[int, int] = {}
    groups = Check.objects.of(team).with_status().values_list("server_id", "status", "expected")
    for server_id, status, expected, checks in groups.annotate(checks=Count("*")):
        condition = condition_of(status, expected)
        totals[condition] += checks
        worst[server_id] = min(URGENCY[condition], worst.get(server_id, len(URGENCY)))
    order = {"host": "host", "newest": "-pk"}.get(sort) or Lower("name")
    ids = list(wanted.servers(team).order_by(order, "pk").values_list("pk", flat=True))
    if not sort:
        ids.sort(key=lambda server_id: worst.get(server_id, len(URGENCY)))
    return ids, {condition: totals[condition] for condition in CONDITIONS}


def rows(team: Team, server_ids: Sequence[int]) -> list[ServerRow]:
    servers = Server.objects.of(team).in_bulk(server_ids)
    tags = tags_by_server(Tag.objects.filter(server__in=list(servers)))
    ports: dict[int, list[Port]] = defaultdict(list)
    checks = Check.objects.filter(server__in=list(servers)).with_status()
    for server_id, pk, port, expected, status in checks.values_list(
        "server_id", "pk", "port", "expected", "status"
    ):
        ports[server_id].append(Port(pk, port, expected, condition_of(status, expected)))
    # A server may have been deleted since the survey.
    return [_row(servers[pk], tags[pk], ports[pk]) for pk in server_ids if pk in servers]


def _row(server: Server, tags: list[str], ports: list[Port]) -> ServerRow:
    ports.sort(key=lambda port: (URGENCY[port.condition], port.number))
    shown = ports[:PORTS_SHOWN]
    return ServerRow(server, tags, shown, len(ports) - len(shown))
