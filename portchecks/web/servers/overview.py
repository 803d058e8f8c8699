"""A team's servers as the dashboard lists them, in a fixed number of queries."""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from typing import NamedTuple, TypedDict

from django.db.models import Count, Q
from django.db.models.functions import Lower

from monitoring.hosts import display_host
from portchecks.accounts.models import Team
from portchecks.inventory.filters import Filter, troubled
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


class ServerRow(TypedDict):
    """A template reads a dictionary several times faster than an object."""

    id: str
    name: str
    other_host: str  # Empty if the name says it already.
    tags: list[str]
    ports: list[Port]
    more_ports: int


class Survey(NamedTuple):
    server_ids: list[int]  # Those that match, in order.
    totals: dict[str, int]  # The whole team's checks, by condition.
    troubled_ids: Container[int]  # Servers with a check that is neither fine nor paused.


def condition_of(status: str, expected: str) -> str:
    if status != Status.DEVIATING:
        return status
    return "exposed" if expected == "closed" else "down"


def survey(team: Team, wanted: Filter, sort: str) -> Survey:
    checks, running = Check.objects.of(team), Q(paused=False)
    totals = Counter(
        checks.aggregate(ok=Count("port", filter=running), paused=Count("port", filter=~running))
    )
    worst: dict[int, int] = {}
    groups = troubled(checks).values_list("server_id", "status", "expected")
    for server_id, status, expected, count in groups.annotate(checks=Count("*")):
        condition = condition_of(status, expected)
        totals[condition] += count
        totals["ok"] = max(0, totals["ok"] - count)  # A check may be added between the queries.
        worst[server_id] = min(URGENCY[condition], worst.get(server_id, len(URGENCY)))
    order = {"host": "host", "newest": "-pk"}.get(sort) or Lower("name")
    ids = list(wanted.servers(team).order_by(order, "pk").values_list("pk", flat=True))
    if not sort:
        ids.sort(key=lambda server_id: worst.get(server_id, len(URGENCY)))
    return Survey(ids, {condition: totals[condition] for condition in CONDITIONS}, worst)


def rows(team: Team, server_ids: Sequence[int], troubled_ids: Container[int]) -> list[ServerRow]:
    found = Server.objects.of(team).filter(pk__in=server_ids).values_list("pk", "name", "host")
    servers = {pk: (name, display_host(host)) for pk, name, host in found}
    tags = tags_by_server(Tag.objects.filter(server__in=list(servers)))
    statuses = {}
    if suspects := [pk for pk in servers if pk in troubled_ids]:
        not_fine = troubled(Check.objects.filter(server__in=suspects))
        statuses = dict(not_fine.values_list("pk", "status"))
    ports: dict[int, list[Port]] = defaultdict(list)
    checks = Check.objects.filter(server__in=list(servers))
    for server_id, pk, port, expected, paused in checks.values_list(
        "server_id", "pk", "port", "expected", "paused"
    ):
        status = statuses.get(pk, "paused" if paused else "ok")
        ports[server_id].append(Port(pk, port, expected, condition_of(status, expected)))
    # A server may have been deleted since the survey.
    return [_row(pk, *servers[pk], tags[pk], ports[pk]) for pk in server_ids if pk in servers]


def _row(pk: int, name: str, host: str, tags: list[str], ports: list[Port]) -> ServerRow:
    ports.sort(key=lambda port: (URGENCY[port.condition], port.number))
    return ServerRow(
        id=str(pk),
        name=name,
        other_host="" if host == name else host,
        tags=tags,
        ports=ports[:PORTS_SHOWN],
        more_ports=len(ports[PORTS_SHOWN:]),
    )
