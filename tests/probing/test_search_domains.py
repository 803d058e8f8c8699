from contextlib import closing

import pytest

from monitoring.resolver import Name, Resolver
from portchecks.alerts.models import Incident
from portchecks.inventory.models import Check
from tests.alerts import services
from tests.support.http import HttpServer


class Wildcard(dict):
    """For `NameServer.records`: every name in the search domain exists."""

    def __contains__(self, name):
        return name.endswith(".svc.test") or super().__contains__(name)

    def get(self, name, default):
        return ["127.0.0.1", "::1"] if name.endswith(".svc.test") else super().get(name, default)


class Outside:
    """For `NameServer.failing`: every name but those in the search domain."""

    def __contains__(self, name):
        return isinstance(name, str) and not name.endswith(".svc.test")


@pytest.fixture(autouse=True)
def search_domain(monkeypatch, nameserver, settings):
    monkeypatch.setenv("LOCALDOMAIN", "svc.test")  # It overrides resolv.conf.
    monkeypatch.setenv("RES_OPTIONS", "ndots:5")
    nameserver.records["db.default.svc.test"] = ["127.0.0.1"]
    settings.PORTCHECKS_USE_SEARCH_DOMAINS = True


def reasons():
    return list(Incident.objects.values_list("reason", flat=True))


def test_a_name_with_a_dot_is_completed(add_check, listener, pass_time):
    add_check(listener.port, host="db.default")
    pass_time(65)
    assert Check.objects.with_status().get().status == "ok"


def test_without_the_setting_the_reason_names_it(add_check, listener, pass_time, settings):
    settings.PORTCHECKS_USE_SEARCH_DOMAINS = False
    add_check(listener.port, host="db.default")
    pass_time(90)
    assert "PORTCHECKS_USE_SEARCH_DOMAINS" in Incident.objects.get().reason_sentence


def test_a_channel_finds_it_too():
    with HttpServer(lambda _: (200, "ok")) as server:
        assert services.send("slack", {"url": f"http://db.default:{server.port}"}) == "HTTP 200 OK"


@pytest.mark.parametrize(
    ("host", "addresses"), [("web.acme.test", ("127.0.0.2",)), ("db", ("127.0.0.1", "::1"))]
)
def test_a_wildcard_adds_nothing_to_a_name_that_exists(nameserver, host, addresses):
    nameserver.records = Wildcard({"web.acme.test": ["127.0.0.2"]})
    with closing(Resolver((nameserver.address,), use_search_domains=True)) as resolver:
        assert resolver.wait_for(Name(host, "both")).addresses == addresses


def test_a_typo_still_does_not_exist(add_check, listener, pass_time):
    add_check(listener.port, host="bd.default")
    pass_time(90)
    assert reasons() == ["no_such_name"]


def test_a_wildcard_hides_no_broken_zone(nameserver, add_check, listener, pass_time):
    nameserver.records, nameserver.failing = Wildcard(), {"db.acme.test"}
    add_check(listener.port, host="db.acme.test")
    pass_time(90)
    assert reasons() == ["lookup_failed"]


def test_a_wildcard_hides_no_broken_resolver(nameserver, add_check, listener, pass_time):
    nameserver.records, nameserver.failing = Wildcard(), Outside()
    add_check(listener.port, host="db.acme.test", confirmations=1)
    pass_time(90)
    assert (Check.objects.get().state.recent_results[-1].verdict, reasons()) == ("prober_fault", [])
