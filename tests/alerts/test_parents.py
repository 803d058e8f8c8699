"""A parent's outage is one story."""

import json
from contextlib import ExitStack

import pytest

from portchecks.alerts.delivery import sending
from portchecks.alerts.models import Delivery
from portchecks.inventory import tagging, writes
from portchecks.inventory.models import Server
from tests.support.ports import Listener


@pytest.fixture
def add(team):
    def add(name, parent=None, ports=(22,), host=None, **fields):
        server = writes.create_server(team, name=name, host=host or f"{name}.acme.test")
        Server.objects.filter(pk=server.pk).update(parent=parent and parent.server)
        return writes.create_checks(server, ports, **fields)[0]

    return add


@pytest.fixture
def subjects(smtp):
    def subjects():
        found = [message["Subject"] for message in smtp.messages]
        smtp.messages.clear()
        return found

    return subjects


def test_children_are_listed_under_the_topmost_parent(recorder, add, wait, smtp, subjects):
    router = add("router")
    switch = add("switch", router)
    behind = [add(f"web-{number}", switch) for number in range(3)]
    recorder.deviate(*behind, switch, router)
    wait(600)
    text = smtp.messages[0].get_body(["plain"]).get_content()
    assert subjects() == ["Down: port 22 on router is not open, with 4 servers down behind it"]
    assert "- web-2 (web-2.acme.test): port 22" in text

    recorder.recover(router)
    wait(20)
    recorder.recover(switch, *behind)
    wait(600)
    assert subjects() == ["Recovered: port 22 on router is open again"]
    skipped = Delivery.objects.filter(event="opened", state="skipped")
    assert {row.error for row in skipped} == {"It did not outlast its parent's outage."}


def test_a_child_that_outlasts_its_parent_is_told_in_its_own_right(recorder, add, wait, subjects):
    router = add("router")
    web = add("web", router)
    recorder.deviate(web, router)
    wait(600)
    recorder.recover(router)
    wait(100)
    assert subjects()[1:] == [
        "Recovered: port 22 on router is open again",
        "Down: port 22 on web is not open",
    ]


def test_an_exposure_is_never_held(recorder, add, wait, subjects):
    router = add("router")
    recorder.deviate(router)
    wait(60)
    recorder.deviate(add("web", router, expected="closed"))
    wait(10)
    assert subjects()[1:] == ["Exposed: port 22 on web is open"]


def test_a_parent_with_a_port_that_works_is_not_down(recorder, add, wait, subjects):
    router = add("router", ports=[22, 443])
    recorder.deviate(router, add("web", router))
    wait(60)
    assert subjects() == ["Ports on 2 servers: 2 down"]


def test_a_channel_that_does_not_hear_of_the_parent_hears_of_the_child(
    recorder, add, add_channel, receiver, wait
):
    add_channel("webhook", {"url": receiver.url}, tags=["customer"])
    router = add("router")
    web = add("web", router)
    tagging.set_tags(web.server, ["customer"])
    recorder.deviate(router, web)
    wait(60)
    [request] = receiver.requests
    assert json.loads(request.body)["data"]["summary"] == "Down: port 22 on web is not open"


def test_a_channel_is_told_only_of_the_children_that_it_covers(
    recorder, add, add_channel, receiver, wait
):
    add_channel("webhook", {"url": receiver.url}, tags=["customer"])
    router = add("router")
    web, secret = add("web", router), add("secret", router)
    for check in (router, web):
        tagging.set_tags(check.server, ["customer"])
    recorder.deviate(router, web, secret)
    wait(60)
    [event] = json.loads(receiver.requests[0].body)["data"]["events"]
    assert [each["server"] for each in event["behind"]] == ["web"]


@pytest.mark.parametrize("frequent", ["router", "web-0"])
def test_whichever_fails_first_has_the_others_probed_at_once(
    clock, add, pass_time, subjects, frequent
):
    def add_on_port(name, parent=None):
        ports.append(port := exits.enter_context(Listener()))
        interval = 60 if name == frequent else 86_400
        return add(name, parent, [port.port], "127.0.0.1", interval=interval)

    def run(seconds):
        for _ in range(seconds // 5):
            pass_time(5)
            sending.drain(0)

    with ExitStack() as exits:
        ports = []
        router = add_on_port("router")
        for number in range(5):
            add_on_port(f"web-{number}", router)
        run(60)
        for port in ports:
            port.stop()
        run(150)
        assert [each.partition(" on ")[2] for each in subjects()] == [
            "router is not open, with 5 servers down behind it"
        ]
        for port in ports:
            port.start()
        run(200)
    assert [each.split(":")[0] for each in subjects()] == ["Recovered"]
