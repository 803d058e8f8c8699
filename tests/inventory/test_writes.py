from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.core.exceptions import ValidationError
from django.db import connection

from monitoring.policy import NetworkPolicy
from portchecks.inventory import writes
from portchecks.inventory.models import Check, CheckState, Schedule, Server


@pytest.fixture
def server(team):
    return writes.create_server(team, host="db.test")


@pytest.fixture
def check(server):
    [check] = writes.create_checks(server, [22])
    CheckState.objects.update(confirmed="ok", probes=7)
    return check


def refused(function, *arguments, **fields):
    with pytest.raises(ValidationError) as raised:
        function(*arguments, **fields)
    return {field: " ".join(messages) for field, messages in raised.value.message_dict.items()}


def state():
    return CheckState.objects.values_list("revision", "confirmed", "probes").get()


def test_a_server_is_named_after_its_host(team):
    writes.create_server(team, host=" München.test. ")
    assert Server.objects.values_list("name", "host").get() == (
        "münchen.test",
        "xn--mnchen-3ya.test",
    )


def test_a_name_is_unique_within_its_team_only(team, other_team, server):
    assert "already" in refused(writes.create_server, team, host="DB.test.")["name"]
    second = writes.create_server(team, host="web.test")
    assert "already" in refused(writes.update_server, second, name=" db.test")["name"]
    assert writes.create_server(other_team, host="db.test").name == "db.test"


@pytest.mark.parametrize(
    ("fields", "field", "cause"),
    [
        ({"host": "10.0.0.1"}, "host", "PORTCHECKS_ALLOWED_NETWORKS"),
        ({"host": "::ffff:10.0.0.1"}, "host", "PORTCHECKS_ALLOWED_NETWORKS"),
        ({"host": "::1", "family": "ipv4"}, "family", "IPv6 address"),
        ({"host": "127.0.0.1", "family": "ipv6"}, "family", "IPv4 address"),
        ({"host": "a.test", "name": "a\nBcc: b"}, "name", "control"),
        ({"host": "a.test", "name": "a" * 254}, "name", "253"),
    ],
)
def test_refuses_a_server(team, server, fields, field, cause):
    assert cause in refused(writes.create_server, team, **fields)[field]
    assert cause in refused(writes.update_server, server, **fields)[field]
    assert Server.objects.get().host == "db.test"


def test_a_server_that_was_barred_later_can_be_renamed(team, settings):
    server = writes.create_server(team, host="127.0.0.2")
    settings.PORTCHECKS_ALLOWED_NETWORKS = NetworkPolicy.parse("127.0.0.1")
    writes.update_server(server, name="old", host="127.0.0.2")
    assert Server.objects.get().name == "old"


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"interval": 10, "timeout": 10}, "timeout"),
        ({"timeout": 10.5}, "timeout"),
        ({"timeout": float("nan")}, "timeout"),
        ({"interval": 120}, "interval"),
        ({"confirmations": 0}, "confirmations"),
        ({"expected": "filtered"}, "expected"),
        ({"label": "a\0"}, "label"),
    ],
)
def test_refuses_a_check(server, check, fields, field):
    assert list(refused(writes.create_checks, server, [80], **fields)) == [field]
    assert list(refused(writes.update_check, check, **fields)) == [field]


def test_a_taken_port_refuses_them_all(server, check):
    assert "port 22" in refused(writes.create_checks, server, [80, 22])["port"]
    [other] = writes.create_checks(server, [80])
    assert "port 22" in refused(writes.update_check, other, port=22)["port"]


def test_a_server_holds_256_checks(server):
    writes.create_checks(server, range(1, 257))
    assert "256" in refused(writes.create_checks, server, [257])["port"]
    assert Schedule.objects.count() == 256


@pytest.mark.django_db(transaction=True)
def test_the_quota_holds_under_concurrent_requests(team, settings):
    settings.PORTCHECKS_MAX_CHECKS_PER_TEAM = 150
    servers = [writes.create_server(team, host=f"node{number}") for number in range(4)]
    together = Barrier(len(servers))

    def add(server):
        try:
            connection.ensure_connection()
            together.wait()
            return len(writes.create_checks(server, range(1, 101)))
        except ValidationError:
            return 0
        finally:
            connection.close()

    with ThreadPoolExecutor(len(servers)) as pool:
        assert sorted(pool.map(add, servers)) == [0, 0, 0, 100]


@pytest.mark.parametrize(
    ("changes", "revision", "verdict"),
    [
        ({"interval": 60}, 0, "ok"),
        ({"label": "ssh"}, 0, "ok"),
        ({"interval": 3600}, 1, "ok"),
        ({"expected": "closed"}, 1, "pending"),
        ({"port": 2222}, 1, "pending"),
    ],
)
def test_an_edit_restarts_no_more_than_it_must(check, changes, revision, verdict):
    vars(check).update(changes)  # As a model form does.
    writes.update_check(check, **changes)
    assert Check.objects.filter(created_at=check.created_at, **changes).exists()
    assert state() == (revision, verdict, 7)
    assert Schedule.objects.get().interval == check.interval


def test_a_new_host_restarts_checks_and_a_new_name_does_not(server, check):
    writes.update_server(server, name="primary")
    assert state() == (0, "ok", 7)
    writes.update_server(server, host="db2.test")
    assert state() == (1, "pending", 7)


def test_pausing_and_resuming(check):
    assert writes.set_paused(Check.objects.all(), False) == 0
    assert writes.set_paused(Check.objects.with_status().filter(paused=False), True) == 1
    assert not Schedule.objects.exists()
    assert writes.set_paused(Check.objects.all(), False) == 1
    assert Schedule.objects.get().pk == check.pk


def test_deleting(server, check):
    writes.create_checks(server, [80])
    assert writes.delete_checks(Check.objects.filter(port=80)) == 1
    assert Schedule.objects.get().pk == check.pk
    writes.delete_server(server)
    assert not any(model.objects.exists() for model in (Server, Check, CheckState, Schedule))
    assert "deleted" in refused(writes.update_check, check, label="late")["__all__"]


def test_a_huge_name_is_refused_before_it_is_normalised(team):
    """In quadratic time, this would never end."""
    with pytest.raises(ValidationError, match="at most 253"):
        writes.create_server(team, host="127.0.0.1", name="a" + "\u0315\u0300" * 2_000_000)
