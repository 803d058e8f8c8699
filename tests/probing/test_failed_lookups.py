"""Whose fault a failed lookup is, with a real name server."""

from functools import partial

import pytest

from monitoring.clock import now_ms
from monitoring.lanes import MINUTELY
from monitoring.resolver import Resolver
from portchecks.alerts.models import Incident
from portchecks.inventory import writes
from portchecks.inventory.models import Check, Schedule
from portchecks.operations.health import lane_health
from portchecks.probing import dispatch, running
from portchecks.probing.models import Batch
from tests.support.nameserver import AAAA, A


class Names:
    """For `NameServer.failing`."""

    def __init__(self, fail):
        self._fail = fail

    def __contains__(self, name):
        return isinstance(name, str) and self._fail(name)


def status(check):
    return Check.objects.with_status().get(pk=check.pk).status


def incidents():
    return list(Incident.objects.values_list("kind", "reason"))


@pytest.fixture
def operator_is_blamed(clock):
    def is_blamed():
        clock.shift(5)
        return "name servers are failing" in " ".join(lane_health()[0].problems)

    return is_blamed


@pytest.fixture
def working(nameserver, add_check, listener):
    nameserver.records["shop.other.test"], nameserver.ttl = ["127.0.0.1"], 3600
    return add_check(listener.port, host="shop.other.test")


@pytest.mark.parametrize("names", [1, 60])
def test_a_broken_zone_is_its_owners_matter(
    clock, nameserver, add_check, working, pass_time, operator_is_blamed, names
):
    nameserver.failing = Names(lambda name: name.endswith("acme.test"))
    for number in range(names):
        add_check(1, host=f"db-{number}.acme.test")
    pass_time(90)
    assert incidents() == [("uncheckable", "lookup_failed")] * names
    assert (status(working), operator_is_blamed()) == ("ok", False)


def test_a_resolver_that_fails_broadly_is_the_operators_matter(
    clock, nameserver, add_check, working, pass_time, operator_is_blamed
):
    pass_time(60)
    # It still has one answer in its cache.
    nameserver.ttl, nameserver.records["cached.test"] = 1, ["127.0.0.1"]
    nameserver.failing = Names(lambda name: name != "cached.test")
    add_check(working.port, host="cached.test")
    check = add_check(1, host="db.acme.test", confirmations=1)
    pass_time(125)
    assert (status(check), incidents()) == ("unknown", [])
    assert any(pass_time(5) or operator_is_blamed() for _ in range(6))


def test_a_resolver_that_knows_only_its_own_zones_is_not_broken(
    clock, nameserver, add_check, working, pass_time, operator_is_blamed
):
    nameserver.failing = Names(lambda name: not name.endswith("other.test"))
    pass_time(60)
    add_check(1, host="db.acme.test")
    pass_time(90)
    assert (incidents(), operator_is_blamed()) == ([("uncheckable", "lookup_failed")], False)


def test_a_resolver_that_has_just_come_back_blames_no_name(
    clock, nameserver, add_check, listener, pass_time, operator_is_blamed
):
    nameserver.records["db.acme.test"] = ["127.0.0.1"]
    nameserver.failing = Names(lambda name: not any("portchecks-" in n for n in nameserver.asked))
    add_check(listener.port, host="db.acme.test", confirmations=1)
    pass_time(125)
    assert (incidents(), operator_is_blamed()) == ([], False)
    assert Check.objects.get().state.recent_results[-1].verdict == "prober_fault"


@pytest.mark.parametrize(
    ("expected", "is_open", "outcome", "incident"),
    [
        ("open", True, "ok", []),
        ("open", False, "deviating", [("outage", "refused")]),
        ("closed", True, "deviating", [("exposure", "")]),
        ("closed", False, "unknown", [("uncheckable", "ipv6_lookup_failed")]),
    ],
)
def test_one_family_answers_and_the_other_fails(
    operator_is_blamed,
    nameserver,
    add_check,
    listener,
    pass_time,
    client,
    owner,
    expected,
    is_open,
    outcome,
    incident,
):
    nameserver.records["db.acme.test"] = ["127.0.0.1"]
    nameserver.failing.add(("db.acme.test", AAAA))
    if not is_open:
        listener.stop()
    check = add_check(listener.port, host="db.acme.test", expected=expected)
    pass_time(90)
    assert (status(check), incidents()) == (outcome, incident)
    assert not operator_is_blamed()
    client.force_login(owner)
    assert "IPv6 was not checked" in client.get(f"/checks/{check.pk}/").text


def test_a_failed_a_lookup_is_named_too(clock, nameserver, add_check, closed_port, pass_time):
    nameserver.records["db.acme.test"] = ["::ffff:127.0.0.1"]
    nameserver.failing.add(("db.acme.test", A))
    add_check(closed_port.port, host="db.acme.test", expected="closed")
    pass_time(90)
    assert incidents() == [("uncheckable", "ipv4_lookup_failed")]


def run_all_now():
    Schedule.objects.update(next_slot_ms=now_ms(), extra_due_ms=None)
    dispatch.tick(MINUTELY.queue)
    running.run_batch(Batch.objects.get().pk, "test")
    return Batch.objects.get()


def test_a_silent_lookup_and_a_silent_port_fit_in_one_batch(
    clock, nameserver, add_check, silent_port, monkeypatch
):
    """A lookup's deadline, the longest timeout and a batch's length, all at half their size."""
    monkeypatch.setattr(running, "Resolver", partial(Resolver, deadline_seconds=3))
    monkeypatch.setattr(running, "LONGEST_BATCH_SECONDS", 10)
    nameserver.records["db.acme.test"] = ["127.0.0.1"]
    nameserver.delays["db.acme.test", AAAA] = 60
    add_check(silent_port.port, host="db.acme.test", expected="closed", timeout=5, confirmations=1)
    assert run_all_now().state == "done"
    assert incidents() == [("uncheckable", "ipv6_lookup_failed")]


def test_one_teams_broken_name_does_not_decide_for_anothers(
    clock, nameserver, add_check, other_team, listener
):
    """Their last two labels are the same, as under co.uk."""

    def fail(name):
        has_come_back = any("portchecks-" in each for each in nameserver.asked)
        return name == "acme.co.test" or not has_come_back

    nameserver.records["other.co.test"], nameserver.failing = ["127.0.0.1"], Names(fail)
    broken = add_check(listener.port, host="acme.co.test", confirmations=1)
    server = writes.create_server(other_team, host="other.co.test")
    writes.create_checks(server, [listener.port], confirmations=1)
    run_all_now()
    assert [incident.port_check for incident in Incident.objects.all()] == [broken]


def test_a_broken_private_top_level_domain_is_its_owners_matter(
    clock, nameserver, add_check, working, pass_time, operator_is_blamed
):
    """Each of its names looks like a zone, so they are most of those that worked lately."""
    pass_time(60)
    nameserver.ttl = 60
    for number in range(6):
        nameserver.records[f"db-{number}.corp"] = ["127.0.0.1"]
        add_check(working.port, host=f"db-{number}.corp")
    pass_time(60)
    nameserver.failing = Names(lambda name: name.endswith(".corp"))
    pass_time(180)
    assert incidents() == [("uncheckable", "lookup_failed")] * 6
    assert not any(pass_time(5) or operator_is_blamed() for _ in range(6))
