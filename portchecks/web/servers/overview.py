"""A team's servers as the dashboard lists them, in a fixed number of queries."""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple, TypedDict

from django.db.models import Count, FilteredRelation, Q
from django.db.models.functions import Lower
from django.utils import timezone

from monitoring.clock import to_datetime
from monitoring.hosts import display_host
from monitoring.services import SERVICES
from portchecks.accounts.models import Team
from portchecks.inventory.filters import Filter, troubled
from portchecks.inventory.models import Check, Server, Status, Tag
from portchecks.inventory.tagging import tags_by_server
from portchecks.inventory.window_outlook import outlook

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


class WrongPort(NamedTuple):
    port: Port
    label: str
    since: datetime | None  # Unknown while the fault is the prober's own.
    incident_id: int | None
    is_acknowledged: bool


class ServerRow(TypedDict):
    """A template reads a dictionary several times faster than an object."""

    id: str
    name: str
    other_host: str  # Empty if the name says it already.
    tags: list[str]
    ports: list[Port]  # The worst is first.
    quiet_until: datetime | None
    wrong_ports: list[WrongPort]
    other_ports: list[Port]
    more_ports: int


class Rows(NamedTuple):
    servers: list[ServerRow]
    next_change: datetime | None  # When one of them enters or leaves maintenance.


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


def rows(team: Team, server_ids: Sequence[int], troubled_ids: Container[int]) -> Rows:
    found = Server.objects.of(team).filter(pk__in=server_ids).values_list("pk", "name", "host")
    servers = {pk: (name, display_host(host)) for pk, name, host in found}
    tags = tags_by_server(Tag.objects.filter(server__in=list(servers)))
    windows = outlook(team.pk, {pk: tags[pk] for pk in servers}, timezone.now())
    suspects = [pk for pk in servers if pk in troubled_ids]
    not_fine = troubled(Check.objects.filter(server__in=suspects))
    statuses = dict(not_fine.values_list("pk", "status"))
    ports: dict[int, list[Port]] = defaultdict(list)
    checks = Check.objects.filter(server__in=list(servers))
    for server_id, pk, port, expected, paused in checks.values_list(
        "server_id", "pk", "port", "expected", "paused"
    ):
        status = statuses.get(pk, "paused" if paused else "ok")
        ports[server_id].append(Port(pk, port, expected, condition_of(status, expected)))
    for of_server in ports.values():
        of_server.sort(key=lambda port: (URGENCY[port.condition], port.number))
    wrong = _wrong_ports([port for each in ports.values() for port in each[:PORTS_SHOWN]])
    listed = [
        _row(pk, *servers[pk], tags[pk], ports[pk], wrong, windows.quiet_until.get(pk))
        for pk in server_ids
        if pk in servers  # It may have been deleted since the survey.
    ]
    return Rows(listed, windows.next_change)


def _wrong_ports(shown: Sequence[Port]) -> dict[int, WrongPort]:
    """By check id."""
    ports = {port.check_id: port for port in shown if port.condition not in ("ok", "paused")}
    checks = Check.objects.filter(pk__in=list(ports)).annotate(
        ongoing=FilteredRelation("incidents", condition=Q(incidents__resolved_at=None))
    )
    wrong = {}
    for (
        pk,
        label,
        fresh_until_ms,
        incident_id,
        first_seen_at,
        acknowledged_at,
    ) in checks.values_list(
        "pk",
        "label",
        "state__fresh_until_ms",
        "ongoing__pk",
        "ongoing__first_seen_at",
        "ongoing__acknowledged_at",
    ):
        port = ports[pk]
        # After an edit a port is pending again, and its incident goes on until the next verdict.
        if port.condition in PROBLEMS or incident_id:
            since = to_datetime(fresh_until_ms) if port.condition == Status.STALE else first_seen_at
            service = SERVICES[port.number].title if port.number in SERVICES else ""
            wrong[pk] = WrongPort(port, label or service, since, incident_id, bool(acknowledged_at))
    return wrong


def _row(
    pk: int,
    name: str,
    host: str,
    tags: list[str],
    ports: list[Port],
    wrong: Mapping[int, WrongPort],
    quiet_until: datetime | None,
) -> ServerRow:
    shown = ports[:PORTS_SHOWN]
    return ServerRow(
        id=str(pk),
        name=name,
        other_host="" if host == name else host,
        tags=tags,
        ports=shown,
        quiet_until=quiet_until,
        wrong_ports=[wrong[port.check_id] for port in shown if port.check_id in wrong],
        other_ports=[port for port in shown if port.check_id not in wrong],
        more_ports=len(ports) - len(shown),
    )
