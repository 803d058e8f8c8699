from django.urls import reverse

from portchecks.accounts.models import Membership
from portchecks.inventory import writes

URL = "/teams/acme/incidents/"


def test_empty_list_explains_itself(member):
    assert "No incidents" in member.get(reverse("incidents"), follow=True).text


def test_ongoing_come_first_then_the_newest(member, check, open_incident):
    ended = {"resolved_at": "2026-03-05T12:00Z", "resolution": "recovered"}
    older = open_incident(check, "2026-03-02T10:00Z", **ended)
    newer = open_incident(check, "2026-03-05T10:00Z", **ended)
    ongoing = open_incident(check, "2026-03-01T10:00Z")
    response = member.get(URL)
    assert list(response.context["page"]) == [ongoing, newer, older]
    assert "2 h" in response.text
    assert reverse("incident", args=[ongoing.pk]) in response.text


def test_outlives_its_server(member, server, check, open_incident):
    open_incident(check)
    writes.delete_server(server)
    assert "db-primary" in member.get(URL).text


def test_the_link_in_mail_covers_every_team(member, owner, other_team, check, open_incident):
    theirs = writes.create_server(other_team, host="::1", name="theirs")
    open_incident(*writes.create_checks(theirs, [443]))
    open_incident(check)
    Membership.objects.create(team=other_team, user=owner)
    text = member.get(reverse("incidents")).text
    assert "db-primary" in text
    assert "[::1]:443" in text
    assert "theirs" not in member.get(URL).text
