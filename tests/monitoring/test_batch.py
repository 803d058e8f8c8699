import errno
import resource

import pytest

from monitoring.batch import probe_batch
from monitoring.clock import now_ms
from monitoring.policy import NetworkPolicy
from monitoring.resolver import Answer, Name, Resolver, parse_nameservers
from monitoring.tcp import Dialer, failed_locally, failed_remotely
from tests.support.nameserver import AAAA
from tests.support.ports import Listener
from tests.support.probes import probe


@pytest.fixture
def run(nameserver, tmp_path):
    def run(*probes, allowed="loopback", known=None, seconds=30, resolver_seconds=20):
        resolver = Resolver((nameserver.address,), tmp_path / "hosts", resolver_seconds)
        reports = probe_batch(probes, NetworkPolicy.parse(allowed), resolver, known or {}, seconds)
        return [result for report in reports for result in report.results]

    return run


def seen(result):
    return [observation[:3] for observation in result.observations]


def test_open_closed_and_silent_ports(run, listener, closed_port, silent_port):
    ports = (listener.port, closed_port.port, silent_port.port)
    results = {r.probe.port: r for r in run(*(probe(port=port, timeout=0.3) for port in ports))}
    assert [seen(results[port]) for port in ports] == [
        [("127.0.0.1", "open", "")],
        [("127.0.0.1", "closed", "refused")],
        [("127.0.0.1", "filtered", "timeout")],
    ]
    assert results[listener.port].observations[0].connect_us > 0


def test_silent_ports_wait_side_by_side(run, silent_port):
    """One after the other, these would need far more than the batch's time."""
    results = run(*(probe(check_id=n, port=silent_port.port, timeout=1) for n in range(500)))
    assert [result.observations[0].observed for result in results] == ["filtered"] * 500


def test_no_probe_starts_before_its_instant(run, listener):
    due_ms = now_ms() + 400
    [result] = run(probe(port=listener.port, due_ms=due_ms))
    listener.stop()
    assert result.started_ms >= due_ms
    assert listener.accepted[0] * 1000 >= due_ms - 1


def test_a_batch_ends_at_its_deadline(run, silent_port):
    assert run(probe(port=silent_port.port, timeout=10), seconds=0.2) == []


def test_every_address_of_a_name_is_probed(run, nameserver, closed_port):
    nameserver.records["db.acme.test"] = ["127.0.0.1", "127.0.0.2"]
    with Listener("127.0.0.2", closed_port.port):
        [result] = run(probe(host="db.acme.test", port=closed_port.port))
    assert seen(result) == [("127.0.0.1", "closed", "refused"), ("127.0.0.2", "open", "")]


def test_the_policy_judges_the_resolved_address(run, nameserver, listener):
    nameserver.records["db.acme.test"] = ["127.0.0.1"]
    [result] = run(probe(host="db.acme.test", port=listener.port), allowed="127.0.0.2/32")
    listener.stop()
    assert seen(result) == [("127.0.0.1", "unknown", "blocked")]
    assert listener.accepted == []


@pytest.mark.parametrize(
    ("host", "family", "reason"),
    [
        ("typo.acme.test", "both", "no_such_name"),
        ("db.acme.test", "ipv6", "no_address"),
        ("broken.acme.test", "both", "resolver_failed"),
        ("slow.acme.test", "both", "resolver_failed"),
    ],
)
def test_a_name_without_an_address_is_unknown(run, nameserver, closed_port, host, family, reason):
    nameserver.records = dict.fromkeys(["db.acme.test", "slow.acme.test"], ("127.0.0.1",))
    nameserver.failing.add("broken.acme.test")
    nameserver.delays["slow.acme.test"] = 60
    [result] = run(probe(host=host, family=family, port=closed_port.port), resolver_seconds=3)
    assert seen(result) == [("", "unknown", reason)]


def test_a_failed_aaaa_query_is_not_taken_for_no_address(run, nameserver, closed_port):
    nameserver.records["db.acme.test"] = ["127.0.0.1"]
    nameserver.failing.add(("db.acme.test", AAAA))
    [result] = run(probe(host="db.acme.test", port=closed_port.port))
    assert seen(result) == [
        ("", "unknown", "ipv6_lookup_failed"),
        ("127.0.0.1", "closed", "refused"),
    ]


def test_a_slow_name_holds_up_no_other(run, nameserver, listener):
    nameserver.records = dict.fromkeys(["slow.test", "quick.test"], ("127.0.0.1",))
    nameserver.delays["slow.test"] = 1.5
    results = run(*(probe(host=host, port=listener.port) for host in nameserver.records))
    assert [result.probe.host for result in results] == ["quick.test", "slow.test"]


def test_a_slow_answer_counts_after_many_quick_ones(run, nameserver, listener):
    names = [f"host-{number}.test" for number in range(200)]
    nameserver.records = dict.fromkeys(names, ("127.0.0.1",))
    nameserver.delays = dict.fromkeys(names[100::10], 1.5)
    results = run(*(probe(host=name, port=listener.port) for name in names))
    assert [result.observations[0].observed for result in results] == ["open"] * 200


def test_known_names_and_the_hosts_file_need_no_query(run, nameserver, listener, tmp_path):
    (tmp_path / "hosts").write_text("# comment\n127.0.0.1\tlocalhost  Node1 # lab\n")
    known = {Name("db.acme.test", "both"): Answer(("127.0.0.1",))}
    results = run(
        *(probe(host=h, port=listener.port) for h in ("node1", "db.acme.test")), known=known
    )
    assert list(map(seen, results)) == [[("127.0.0.1", "open", "")]] * 2
    assert not nameserver.asked


def test_running_out_of_descriptors_is_the_probers_fault(listener):
    dialer = Dialer(NetworkPolicy.parse("loopback"))
    listener.stop()
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    # The three standard streams are always taken, whatever another thread closes.
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
    try:
        dialer.dial("127.0.0.1", listener.port, 1, "token")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert dialer.poll(0) == [("token", ("127.0.0.1", "unknown", "no_sockets", None))]
    dialer.close()


def test_unreachable_is_filtered_from_the_path_but_unknown_from_here():
    assert failed_remotely("::1", errno.EHOSTUNREACH)[1:3] == ("filtered", "rejected")
    assert failed_locally("::1", errno.ENETUNREACH)[1:3] == ("unknown", "no_route")
    assert failed_locally("::1", errno.EADDRNOTAVAIL)[1:3] == ("unknown", "no_route")


def test_name_servers_as_people_write_them():
    assert parse_nameservers(" 127.0.0.1, ::1,[::1]:5353") == (
        "127.0.0.1:53",
        "[::1]:53",
        "[::1]:5353",
    )
    with pytest.raises(ValueError, match="not an IP address"):
        parse_nameservers("dns.acme.test")
