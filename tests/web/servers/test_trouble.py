"""What the dashboard says of wrong ports, maintenance and failing channels."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from django.utils.html import strip_tags

from monitoring.clock import now_ms
from portchecks.alerts.models import Incident
from portchecks.inventory import tagging, writes

LIST = "/teams/acme/"


def words(member):
    return " ".join(strip_tags(member.get(LIST).text).split())


def plan(team, start, **fields):
    name = str(team.windows.count())
    team.windows.create(name=name, first_day=start.date(), at=start.time(), minutes=10, **fields)


def test_a_wrong_port_has_its_label_age_and_state(member, check, probed, open_incident, clock):
    writes.update_check(check, label="<Orders> {id}")
    probed(check, "deviating")
    open_incident(check, timezone.now() - timedelta(minutes=12))
    assert "&lt;Orders&gt; {id} for 12 min Not acknowledged" in words(member)
    Incident.objects.update(acknowledged_at=timezone.now())
    assert "for 12 min Acknowledged" in words(member)


def test_a_stale_port_counts_from_when_it_turned_stale(member, check, probed, clock):
    probed(check, fresh_until_ms=now_ms() - 180_000)
    assert "PostgreSQL for 3 min" in words(member)


@pytest.mark.parametrize("covering", ["team", "server", "tag"])
def test_pages_follow_a_windows_start_and_end(member, team, server, clock, covering):
    tagging.set_tags(server, ["db"])
    other = writes.create_server(team, host="other.test")
    scope = {"team": {}, "server": {"server": server}, "tag": {"tag": "db"}}[covering]
    plan(team, timezone.now() + timedelta(minutes=5), **scope)
    plan(team, timezone.now(), tag="nobody")
    for wait, is_quiet in ((300, False), (600, True), (None, False)):
        for url in (LIST, f"/servers/{server.pk}/"):
            page = member.get(url)
            assert ("In maintenance" in page.text) == is_quiet
            assert page.context["refresh_in_ms"] == (wait and wait * 1000 + 200)
        elsewhere = member.get(f"/servers/{other.pk}/").text
        assert ("In maintenance" in elsewhere) == (is_quiet and covering == "team")
        clock.shift(wait or 0)


def test_only_the_teams_failing_channels_are_shown(member, team, other_team):
    other_team.channels.create(name="Theirs").failures.create(error="410")
    hook = team.channels.create(name="<Hook>", enabled=False)
    assert "do not reach" not in words(member)
    hook.failures.create(error="<410>")
    members = team.channels.create(name="Team members")
    for name in "ab":
        members.failures.create(member=f"{name}@acme.test", error="No such mailbox")
    text = words(member)
    assert "Alerts do not reach &lt;Hook&gt;." in text
    assert "and is disabled. &lt;410&gt;" in text
    assert "Alerts do not reach a@acme.test and b@acme.test." in text


def test_queries_do_not_grow_with_the_trouble(member, team, probed, open_incident):
    def queries_after_adding(numbers):
        for number in numbers:
            server = writes.create_server(team, host=f"s{number}.test")
            tagging.set_tags(server, [f"t{number}"])
            [check] = writes.create_checks(server, [80])
            probed(check, "deviating")
            open_incident(check)
            plan(team, timezone.now(), tag=f"t{number}")
            team.channels.create(name=number).failures.create(error="500")
        member.get(LIST)
        with CaptureQueriesContext(connection) as captured:
            member.get(LIST)
        return len(captured)

    assert queries_after_adding([0]) == queries_after_adding(range(1, 8))
