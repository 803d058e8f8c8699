"""Slow names must delay only their own checks."""

from dataclasses import replace
from multiprocessing.connection import Connection

from benchmarks.checks import address_of, name_of
from benchmarks.product import installed
from benchmarks.report import Result
from benchmarks.run import Run
from benchmarks.spawning import in_own_process
from tests.support.nameserver import NameServer

_TTL_SECONDS = 60
_SLOW_SECONDS = 3


def names(run: Run) -> Result:
    """100,000 one-minute checks on 10,000 names, 5% of them answered after 3 s."""
    # The slots of consecutive checks spread over the whole interval, so every batch has slow ones.
    quick = replace(run.checks("quick", 95_000), by_name=True)
    slow = replace(run.checks("slow", 5000), by_name=True)
    with in_own_process(_serve, quick.servers, slow.servers) as pipe:
        address = pipe.recv()
        with installed(run, PORTCHECKS_NAMESERVERS=address) as product:
            product.start()
            product.add(quick, slow)
            product.settle()
            queries_before = _queries(pipe)
            meter = run.measure(product.parts)
            queries = _queries(pipe) - queries_before
            counted = product.records.batches(meter.start, meter.end)
    timelines = run.timeline(meter, quick), run.timeline(meter, slow, grace=_SLOW_SECONDS + 1)
    result = Result()
    result.add_punctuality("Quick names", timelines[0].overall(), p99_ms=50)
    result.add_punctuality("Slow names", timelines[1].overall())
    result.add("Missed by the product's count", counted["missed"])
    result.add("DNS queries a second", round(queries / (meter.end - meter.start)))
    result.add_usage("Whole run", meter.summary(sum(timeline.probes for timeline in timelines)))
    return result


def _queries(pipe: Connection) -> int:
    pipe.send(None)
    return int(pipe.recv())


def _serve(pipe: Connection, quick: range, slow: range) -> None:
    """Sends its address, and then its count of queries whenever asked."""
    records = {name_of(server): [address_of(server)] for server in (*quick, *slow)}
    with NameServer(records, ttl=_TTL_SECONDS) as server:
        server.delays = dict.fromkeys(map(name_of, slow), _SLOW_SECONDS)
        pipe.send(server.address)
        while True:
            pipe.recv()
            pipe.send(server.asked.total())
