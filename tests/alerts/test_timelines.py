"""One message for one event."""

import re
from datetime import UTC, date, datetime, time

import pytest

from portchecks.alerts.incidents import acknowledging
from portchecks.alerts.models import Incident
from portchecks.inventory import maintenance, tagging
from portchecks.inventory.models import CheckState
from portchecks.inventory.writes import create_checks, create_server


def test_a_lone_alert_waits_less_than_ten_seconds(recorder, check, wait, heard):
    recorder.deviate(check)
    wait(9)
    assert heard() == ["Down"]


def test_fifty_ports_are_one_message_even_if_silent_ones_lag(recorder, server, wait, smtp):
    first, *rest = create_checks(server, range(1, 51))
    recorder.deviate(first)
    CheckState.objects.exclude(pk=first.pk).update(streak=2)
    wait(11)
    CheckState.objects.update(streak=0)
    recorder.deviate(*rest)
    wait(60)
    [message] = smtp.messages
    assert message["Subject"] == "Down: 50 ports on db are not open"
    assert message.get_body(["plain"]).get_content().count("on db (db.acme.test) is not open") == 50


def test_waiting_for_siblings_keeps_the_interval_plus_thirty_seconds(recorder, server, wait, heard):
    first, _ = create_checks(server, [1, 2])
    recorder.deviate(first)
    CheckState.objects.update(streak=1)
    wait(28)
    assert heard() == ["Down"]


def test_many_servers_are_a_digest(recorder, team, wait, smtp):
    for number in range(30):
        recorder.deviate(*create_checks(create_server(team, host=f"web-{number}.test"), [80, 443]))
        wait(0.2)
    wait()
    assert [message["Subject"] for message in smtp.messages] == ["Ports on 30 servers: 60 down"]


def test_an_outage_that_spreads_for_two_minutes_is_a_few_digests(recorder, team, wait, smtp):
    for number in range(160):
        first, lagging = create_checks(create_server(team, host=f"web-{number}.test"), [80, 443])
        recorder.deviate(first)
        CheckState.objects.filter(pk=lagging.pk).update(streak=number // 20 % 2)
        wait(0.75)
    wait(30)
    assert len(smtp.messages) <= 8
    sent = team.deliveries.values_list("sent_at", "incident__first_seen_at")
    assert max(at - first_seen for at, first_seen in sent).total_seconds() <= 30


@pytest.mark.parametrize(("ends_well", "last"), [(True, "open again"), (False, "still not open")])
def test_flapping_is_one_message_and_its_end_another(recorder, check, wait, smtp, ends_well, last):
    for step in [recorder.deviate, recorder.recover] * 10 + (
        [] if ends_well else [recorder.deviate]
    ):
        step(check)
        wait(60)
    wait(700)
    subjects = [message["Subject"] for message in smtp.messages]
    assert [each.split(":")[0] for each in subjects] == [
        *["Down", "Recovered"] * 2,
        "Flapping",
        "Settled",
    ]
    assert subjects[-1].endswith(last)


def test_routing_by_tag_and_by_direction(recorder, team, server, add_channel, wait):
    for name, fields in {
        "prod": {"tags": ["prod"]},
        "exposures": {"scope": "exposures"},
        "outages": {"scope": "outages"},
    }.items():
        add_channel("mail", {"address": "owner@acme.test"}, name=name, **fields)
    tagging.set_tags(server, ["prod"])
    recorder.deviate(*create_checks(server, [1], expected="closed"))
    recorder.deviate(*create_checks(create_server(team, host="untagged.test"), [2]))
    told = team.deliveries.filter(channel__kind="mail").values_list("recipient", "incident__port")
    assert set(told) == {("prod", 1), ("exposures", 1), ("outages", 2)}


@pytest.mark.parametrize(("meanwhile", "pages"), [(None, 2), ("acknowledged", 0), ("recovered", 0)])
def test_a_delayed_channel_escalates(
    recorder, team, check, add_channel, receiver, wait, meanwhile, pages
):
    add_channel("slack", {"url": receiver.url}, delay_minutes=15)
    recorder.deviate(check)
    wait(14 * 60)
    assert not receiver.requests
    if meanwhile == "acknowledged":
        acknowledging.acknowledge(team, Incident.objects.all())
    elif meanwhile == "recovered":
        recorder.recover(check)
    wait(120)
    recorder.recover(check)
    wait()
    assert len(receiver.requests) == pages


def test_reminders_run_until_the_link_is_confirmed(
    recorder, team, check, wait, heard, smtp, client
):
    recorder.deviate(check)
    team.channels.update(remind_minutes=10)
    wait(25 * 60)
    link = re.search(r"Acknowledge: (\S+)", smtp.messages[0].get_body(["plain"]).get_content())[1]
    assert heard() == ["Down", "Reminder", "Reminder"]

    assert "Acknowledge 1 incident?" in client.get(link).text
    assert client.post(link[:-3] + "x/", {"note": "forged"}).status_code == 404
    assert Incident.objects.get().acknowledged_at is None
    client.post(link, {"note": "On it"})
    assert Incident.objects.values_list("acknowledged_by", "note").get() == (
        "owner@acme.test",
        "On it",
    )
    wait(30 * 60)
    assert heard() == []


@pytest.mark.parametrize(
    ("before", "inside", "at_the_end", "after_recovery"),
    [
        ("", "dr", [], []),
        ("", "d", ["Down"], ["Recovered"]),
        ("d", "", [], ["Recovered"]),
        ("d", "r", ["Recovered"], []),
        ("d", "rd", [], ["Recovered"]),
    ],
)
def test_after_maintenance_people_hear_only_what_differs(
    recorder, check, window, wait, heard, before, inside, at_the_end, after_recovery
):
    def play(steps):
        for step in steps:
            {"d": recorder.deviate, "r": recorder.recover}[step](check)
            wait(60)

    play(before)
    heard()
    window(10)
    play(inside)
    wait(590 - 60 * len(inside))
    assert heard() == []
    wait(120)
    assert heard() == at_the_end
    play("r")
    assert heard() == after_recovery


@pytest.mark.parametrize("covering", ["server", "tag"])
def test_a_window_covers_only_its_servers(
    recorder, team, server, check, window, wait, smtp, covering
):
    tagging.set_tags(server, ["db"])
    planned = window(**{covering: server if covering == "server" else "db"})
    recorder.deviate(check, *create_checks(create_server(team, host="web.test"), [80]))
    wait(60)
    maintenance.delete_window(planned)
    wait(31)
    assert [each["Subject"].split()[2] for each in smtp.messages] == ["80", "5432"]


@pytest.mark.parametrize(
    ("plan", "moment", "is_quiet"),
    [
        ({"at": time(3), "time_zone": "Europe/Rome"}, "2030-07-10T01:30", True),
        ({"at": time(3), "time_zone": "Europe/Rome"}, "2030-07-10T02:30", False),
        ({"at": time(3), "time_zone": "Europe/Rome"}, "2030-01-10T02:30", True),
        ({"at": time(2, 30), "time_zone": "Europe/Rome"}, "2030-03-31T01:45", True),
        ({"at": time(19, 40), "minutes": 660}, "2030-07-10T23:00", True),
        ({"at": time(19, 40), "minutes": 660}, "2030-07-11T06:30", True),
        ({"at": time(19, 40), "minutes": 660}, "2030-07-11T06:45", False),
        ({"at": time(3), "repeat": "weekly", "weekdays": [2]}, "2030-07-10T03:30", True),
        ({"at": time(3), "repeat": "weekly", "weekdays": [2]}, "2030-07-11T03:30", False),
        ({"at": time(3), "repeat": "monthly"}, "2030-02-28T03:30", True),
        ({"at": time(3), "repeat": "once"}, "2030-01-31T03:30", False),
    ],
)
def test_windows_keep_the_wall_clock(
    recorder, check, window, clock, wait, heard, plan, moment, is_quiet
):
    window(**{"first_day": date(2029, 12, 31), "repeat": "daily"} | plan)
    clock.move_to(datetime.fromisoformat(moment).replace(tzinfo=UTC))
    recorder.deviate(check)
    wait()
    assert heard() == ([] if is_quiet else ["Down"])


def test_this_is_now_expected(recorder, check, wait, heard, client, owner):
    recorder.deviate(check)
    wait()
    client.force_login(owner)
    page = client.post(f"/incidents/{Incident.objects.get().pk}/expect/", follow=True).text
    check.refresh_from_db()
    recorder.recover(check)
    wait()
    assert (check.expected, heard()) == ("closed", ["Down"])
    assert re.search(
        "First seen.*Confirmed.*Alert to owner@acme.test: sent.*Now expected", page, re.DOTALL
    )
