"""One team asks for more than there is. Another team's 1,000 one-minute checks must not notice."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from multiprocessing.connection import Connection

from benchmarks.checks import Checks, address_of, name_of
from benchmarks.product import Product, installed
from benchmarks.report import Result
from benchmarks.run import Run
from benchmarks.spawning import in_own_process
from monitoring.lanes import MINUTELY
from monitoring.observations import MAX_ADDRESSES
from tests.support.nameserver import NameServer

HOG = "hog"
_NEVER_SECONDS = 60
_TIMEOUTS = "Check.objects.filter(server__team__slug='hog').update(timeout=9)"
_EDITS = """
from django.db import transaction
from portchecks.inventory import profiles, writes
from portchecks.probing.dispatch import check_now
team = Team.objects.get(slug="hog")
checks, servers = Check.objects.of(team), team.servers.order_by("pk")
huge = profiles.create_profile(team, name="Huge", open_ports={ports})
while True:
    for interval in (30, 60):
        writes.set_interval(team, checks, interval)
        check_now(checks)
    with transaction.atomic():
        profiles.apply_profile(team, servers.filter(pk__in=servers[:400].values("pk")), huge)
        writes.delete_servers(team, servers)
        transaction.set_rollback(True)
"""
_TEAMS = """
from portchecks.inventory import writes
for number, host in enumerate({hosts}):
    team = Team.objects.create(name=number, slug=f"team-{{number}}")
    writes.create_checks(writes.create_server(team, host=host), {ports})
"""


def sockets(run: Run) -> Result:
    """A team has 2,000 ten-second checks, timeout 9 s, on 32 silent addresses each."""
    quiet, hog = run.checks("quiet", 1000), _on_silent_names(run)
    with _with_names(run, silent=hog.servers) as product:
        product.add(quiet, hog)
        product.manage("shell", "-c", _TIMEOUTS)
        return _measure(run, product, quiet)


def volume(run: Run) -> Result:
    """A team has its whole quota, 100,000 checks, probed every ten seconds."""
    quiet, hog = run.checks("quiet", 1000), run.checks(HOG, 100_000, interval=10)
    with installed(run) as product:
        product.start()
        product.add(quiet, hog)
        return _measure(run, product, quiet)


def lookups(run: Run) -> Result:
    """A team has 100,000 checks on 10,000 names whose servers never answer."""
    quiet, hog = (
        replace(run.checks(team, count), by_name=True)
        for team, count in (("quiet", 1000), (HOG, 100_000))
    )
    with _with_names(run, quick=quiet.servers, dead=hog.servers) as product:
        product.add(quiet, hog)
        return _measure(run, product, quiet)


def edits(run: Run) -> Result:
    """A team retimes, probes, profiles and deletes its 100,000 checks, over and over."""
    quiet, hog = run.checks("quiet", 1000), run.checks(HOG, 100_000)
    with installed(run) as product:
        product.start()
        product.add(quiet, hog)
        # The profile is rolled back, so its other ports are never probed.
        script = _EDITS.format(ports=[*hog.ports, *range(1, 247)])
        editor = product.stack.start("edits", [sys.executable, "manage.py", "shell", "-c", script])
        result = _measure(run, product, quiet)
        result.add("It was editing throughout", editor.poll() is None, at_least=True)
        return result


def many_teams(run: Run) -> Result:
    """As `hog-sockets`, but the others are 3,000 teams with ten checks each."""
    others, hog = run.checks("others", 30_000), _on_silent_names(run)
    with _with_names(run, silent=hog.servers) as product:
        hosts = list(map(address_of, others.servers))
        product.manage("shell", "-c", _TEAMS.format(hosts=hosts, ports=others.ports))
        product.add(hog)
        product.manage("shell", "-c", _TIMEOUTS)
        return _measure(run, product, replace(others, interval=60))


def _on_silent_names(run: Run) -> Checks:
    return replace(run.checks(HOG, 2000, "silent", interval=10), by_name=True)


def _measure(run: Run, product: Product, quiet: Checks) -> Result:
    run.wait("letting the load build up", 30)
    named, problems = set(), set()

    def note_health() -> None:
        lane = product.stack.lanes()[MINUTELY.queue]
        named.update(each["team"] for each in lane["throttled_teams"])
        problems.update(lane["problems"])

    with run.measuring(product.parts) as meter:
        run.watch(run.options.window, note_health, every=25)
    counted = product.records.batches(meter.start, meter.end)
    result = Result()
    result.add_punctuality("The others", run.timeline(meter, quiet).overall(), p99_ms=100)
    result.add("Only the hog is named", named == {HOG}, at_least=True)
    result.add("Problems of the lane", len(problems), at_most=0)
    result.add(
        "Probes a second, of all teams", round(counted["probes"] / (meter.end - meter.start))
    )
    result.add_usage("Whole run", meter.summary(counted["probes"]))
    result.details |= {"named": sorted(named), "problems": sorted(problems)}
    return result


@contextmanager
def _with_names(
    run: Run, quick: Sequence[int] = (), silent: Sequence[int] = (), dead: Sequence[int] = ()
) -> Iterator[Product]:
    with (
        in_own_process(_serve, quick, silent, dead) as pipe,
        installed(run, PORTCHECKS_NAMESERVERS=pipe.recv()) as product,
    ):
        product.start()
        yield product


def _serve(
    pipe: Connection, quick: Sequence[int], silent: Sequence[int], dead: Sequence[int]
) -> None:
    records = {name_of(server): [address_of(server)] for server in quick}
    for server in silent:
        records[name_of(server)] = [address_of(server + step) for step in range(MAX_ADDRESSES)]
    with NameServer(records) as server:
        server.delays = dict.fromkeys(map(name_of, dead), _NEVER_SECONDS)
        pipe.send(server.address)
        pipe.recv()
