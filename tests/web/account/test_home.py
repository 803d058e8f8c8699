from django.urls import reverse

from portchecks.accounts.models import Membership


def test_leads_to_the_team_last_looked_at_and_offers_the_others(member, owner, other_team, server):
    Membership.objects.create(team=other_team, user=owner)
    assert 'href="/teams/other/"' in member.get("/", follow=True).text
    member.get("/teams/other/")
    assert member.get("/").url == "/teams/other/"

    assert member.get(reverse("server", args=[server.pk])).status_code == 200
    member.get("/teams/other/", headers={"HX-Request": "true"})
    assert member.get("/").url == "/teams/acme/"


def test_says_what_to_do_after_leaving_the_last_team(member, team):
    member.get("/teams/acme/")
    team.memberships.all().delete()
    assert "You are not in a team yet" in member.get("/").text
