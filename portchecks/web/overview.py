"""A team's servers in the order in which they need attention, in a fixed number of queries."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Count

from portchecks.accounts.models import Team
from portchecks.inventory.models import Check, Server, Status

PORTS_SHOWN = 12
URGENCY = {status: rank for rank, status in enumerate(Status.values)}


class Port(NamedTuple):
    number: int
    expected: str
    status: str


@dataclass(frozen=True)
class ServerRow:
    server: Server
    status: str | None
    ports: list[Port]
    more_ports: int


def survey(team: Team) -> tuple[list[int], dict[str, int]]:
    """The servers' ids, worst first and then by name, and how many checks have each status."""
    totals: Counter[str] = Counter()
    worst: dict[int, int] = {}
    groups = Check.objects.of(team).with_status().values_list("server_id", "status")
    for server_id, status, checks in groups.annotate(checks=Count("*")):
        totals[status] += checks
        worst[server_id] = min(URGENCY[status], worst.get(server_id, len(URGENCY)))
    by_name = Server.objects.of(team).order_by("name").values_list("pk", flat=True)
    ordered = sorted(by_name, key=lambda server_id: worst.get(server_id, len(URGENCY)))
    return ordered, {status: totals[status] for status in Status.values}


def rows(team: Team, server_ids: Sequence[int]) -> list[ServerRow]:
    servers = Server.objects.of(team).in_bulk(server_ids)
    ports: dict[int, list[Port]] = defaultdict(list)
    checks = Check.objects.filter(server__in=list(servers)).with_status()
    for server_id, *port in checks.values_list("server_id", "port", "expected", "status"):
        ports[server_id].append(Port(*port))
    # A server may have been deleted since the survey.
    return [_row(servers[pk], ports[pk]) for pk in server_ids if pk in servers]


def _row(server: Server, ports: list[Port]) -> ServerRow:
    ports.sort(key=lambda port: (URGENCY[port.status], port.number))
    shown = ports[:PORTS_SHOWN]
    return ServerRow(server, ports[0].status if ports else None, shown, len(ports) - len(shown))
