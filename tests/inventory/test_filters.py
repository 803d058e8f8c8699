import pytest
from django.http import QueryDict

from portchecks.accounts.models import Team
from portchecks.inventory.filters import Filter
from portchecks.inventory.models import Check, Profile, Server


@pytest.fixture(autouse=True)
def servers(team):
    profile = Profile.objects.create(team=team, name="Web server")
    for owner in team, Team.objects.create(slug="rival", name="Rival"):
        web = Server.objects.create(team=owner, name="web", host="xn--mnchen-3ya.test")
        db = Server.objects.create(team=owner, name="Main DB", host="db.acme.test")
        Server.objects.create(team=owner, name="spare", host="spare.acme.test")
        web.tags.create(name="prod")
        Check.objects.create(server=web, port=443)
        Check.objects.create(server=web, port=5432, expected="closed", paused=True)
        Check.objects.create(server=db, port=5432)
    team.servers.filter(name="web").update(profile=profile)


@pytest.mark.parametrize(
    ("query", "names", "ports"),
    [
        ("", ["Main DB", "spare", "web"], [443, 5432, 5432]),
        ("search=+ACME+main", ["Main DB"], [5432]),
        ("search=https://münchen.test/shop", ["web"], [443, 5432]),
        ("search=prod", ["web"], [443, 5432]),
        ("tag=Prod", ["web"], [443, 5432]),
        ("profile=Web+server", ["web"], [443, 5432]),
        ("port=5000-5010,5432", ["Main DB", "web"], [5432, 5432]),
        ("port=5432&expected=open", ["Main DB"], [5432]),
        ("status=paused&tag=prod", ["web"], [5432]),
        ("status=paused&port=443", [], []),
        ("port=44x", [], []),
        ("status=broken", [], []),
        ("search=%25", [], []),
        ("search=%00", [], []),
    ],
)
def test_matches(team, query, names, ports):
    wanted = Filter.from_query(QueryDict(query))
    assert sorted(server.name for server in wanted.servers(team)) == names
    assert sorted(check.port for check in wanted.checks(team)) == ports
    assert Filter.from_query(QueryDict(wanted.query_string)) == wanted
