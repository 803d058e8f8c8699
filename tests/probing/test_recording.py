"""From real ports to incidents, with the clock in the test's hand."""

from contextlib import ExitStack

import pytest

from monitoring.canaries import parse_canaries
from monitoring.clock import now_ms
from portchecks.alerts.delivery.decision import GROUPING
from portchecks.alerts.models import Delivery, Incident
from portchecks.inventory import writes
from portchecks.inventory.models import Check, StateChange
from portchecks.operations.health import lane_health
from portchecks.probing.models import HourlySummary
from portchecks.probing.recording import record
from tests.support.ports import Listener
from tests.support.probes import NO_SOCKETS, OPEN, REFUSED, result


def status():
    return Check.objects.with_status().get().status


def events():
    return list(Delivery.objects.order_by("pk").values_list("event", flat=True))


@pytest.mark.parametrize("interval", [60, 86_400])
def test_one_alert_and_one_recovery(clock, add_check, listener, pass_time, interval):
    add_check(listener.port, interval=interval)
    pass_time(60)
    assert (status(), events()) == ("ok", [])

    for change, outcome in ((listener.stop, "deviating"), (listener.start, "ok")):
        change()
        clock.shift(interval)
        pass_time(30)
        assert status() == outcome
    assert events() == ["opened", "resolved"]
    verdicts = StateChange.objects.order_by("pk").values_list("verdict", flat=True)
    assert list(verdicts) == ["ok", "deviating", "ok"]


def test_a_dead_server_is_confirmed_whole_whatever_the_intervals(clock, add_check, pass_time):
    with ExitStack() as exits:
        ports = [exits.enter_context(Listener()) for _ in range(50)]
        for port, interval in zip(ports, [60, *[3600, 86_400] * 25], strict=False):
            add_check(port.port, interval=interval)
        pass_time(60)
        for port in ports:
            port.stop()
        pass_time(90)
    opened = Incident.objects.values_list("opened_at", flat=True)
    assert len(opened) == 50
    assert max(opened) - min(opened) < GROUPING


def test_with_every_canary_dead_nothing_passes_and_nobody_is_paged(
    clock, add_check, listener, closed_port, pass_time, settings
):
    with Listener() as canary:
        settings.PORTCHECKS_CANARIES = parse_canaries(f"127.0.0.1:{canary.port}")
        add_check(listener.port)
        add_check(closed_port.port, expected="closed")
        pass_time(60)
        assert set(Check.objects.with_status().values_list("status", flat=True)) == {"ok"}
        canary.stop()
        listener.stop()
        pass_time(120)
    assert set(Check.objects.with_status().values_list("status", flat=True)) == {"unknown"}
    assert events() == []
    assert "no canary answers" in " ".join(lane_health()[0].problems)


def test_a_mistyped_name_never_passes_as_closed(clock, add_check, nameserver, pass_time):
    add_check(1, host="typo.acme.test", expected="closed")
    pass_time(90)
    assert (status(), Incident.objects.get().kind) == ("unknown", "uncheckable")


def test_the_alert_names_the_open_address(clock, add_check, nameserver, closed_port, pass_time):
    nameserver.records["db.acme.test"] = ["127.0.0.1", "127.0.0.2"]
    add_check(closed_port.port, host="db.acme.test", expected="closed")
    with Listener("127.0.0.2", closed_port.port):
        pass_time(90)
    assert Incident.objects.values_list("kind", "address").get() == ("exposure", "127.0.0.2")


def test_a_name_is_cached_for_its_ttl(clock, add_check, nameserver, listener, pass_time):
    nameserver.records["db.acme.test"], nameserver.ttl = ["127.0.0.1"], 600
    add_check(listener.port, host="db.acme.test")
    pass_time(200)
    assert nameserver.asked["db.acme.test"] == 2  # A and AAAA
    clock.shift(600)
    pass_time(10)
    assert nameserver.asked["db.acme.test"] == 4


def test_no_descriptors_alerts_no_customer(clock, add_check):
    check = add_check(1, confirmations=1)
    totals, _ = record([result(NO_SOCKETS, check_id=check.pk, confirmations=1, due_ms=now_ms())])
    assert (status(), events(), totals.faults) == ("unknown", [], {"no_sockets": 1})


def test_a_check_turns_stale_when_probing_stops(clock, add_check, listener, pass_time):
    add_check(listener.port)
    pass_time(60)
    clock.shift(95)
    assert status() == "stale"


def test_a_result_from_before_an_edit_is_dropped(add_check, state):
    check = writes.update_check(add_check(1), port=2)
    record([result(REFUSED, check_id=check.pk, revision=0, due_ms=now_ms())])
    assert state(check).observed == ""


def test_the_turn_of_the_hour_leaves_a_summary(clock, add_check):
    check = add_check(1)
    for seen, pause in ((OPEN, 1), (REFUSED, 3600), (OPEN, 0)):
        record([result(seen, check_id=check.pk, due_ms=now_ms())])
        clock.shift(pause)
    summary = HourlySummary.objects.get()
    assert (summary.probes, summary.deviations, summary.connect_total_us) == (2, 1, 250)
