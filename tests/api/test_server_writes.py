import pytest

from portchecks.inventory import writes
from portchecks.inventory.models import Check, Schedule, Server
from portchecks.probing.models import Batch

URL = "/api/v1/servers/"


@pytest.fixture
def server(rows):
    return rows["servers"]


@pytest.fixture
def url(server):
    return f"{URL}{server.pk}/"


@pytest.fixture
def bystander(team):
    """A check on another of the team's servers."""
    return writes.create_checks(writes.create_server(team, host="web.acme.test"), [443])[0]


def ports(server):
    return sorted(server.checks.values_list("port", flat=True))


def test_create(api, team, rows, audited):
    body = {"host": "Shop.test", "name": "shop", "family": "ipv4", "tags": ["EU", "prod"]}
    response = api.post(URL, body | {"profile": rows["profiles"].pk})
    server = team.servers.get(pk=response.json()["id"])
    assert (response.status_code, response.json()["tags"]) == (201, ["eu", "prod"])
    assert (server.host, server.name, server.family) == ("shop.test", "shop", "ipv4")
    assert (server.profile, ports(server)) == (rows["profiles"], [80, 443, 3306, 5432, 6379])
    assert audited() == [
        ("CI added server shop", {}, {"host": "shop.test"}),
        ("CI changed server shop", {"tags": ""}, {"tags": "eu, prod"}),
        ("CI changed 1 server", {}, {"profile": "Web server"}),
    ]


def test_patch_changes_only_what_it_names(api, server, url, audited):
    api.patch(url, {"tags": ["prod"]})
    assert api.patch(url, {"name": "db"}).json()["tags"] == ["prod"]
    server.refresh_from_db()
    assert (server.name, server.host) == ("db", "db.acme.test")
    assert audited()[1:] == [("CI changed server db", {"name": "db.acme.test"}, {"name": "db"})]


def test_putting_back_what_was_read_changes_nothing(api, url, stored):
    before = stored()
    assert api.put(url, api.get(url).json()).status_code == 200
    assert stored() == before


def test_a_server_that_leaves_its_profile_keeps_the_checks(api, rows, server, url):
    api.patch(url, {"profile": rows["profiles"].pk})
    assert api.patch(url, {"profile": None}).json()["profile"] is None
    assert ports(server) == [80, 443, 3306, 5432, 6379]
    assert not server.checks.filter(linked=True).exists()


def test_delete(api, url, bystander, audited):
    assert api.delete(url).status_code == 204
    assert (Server.objects.get(), Check.objects.get()) == (bystander.server, bystander)
    assert audited() == [("CI deleted 1 server", {}, {})]


def test_check_now(api, rows, url, bystander):
    response = api.post(f"{url}check-now/")
    assert (response.status_code, response.json()) == (202, {"message": "Checking 1 port now."})
    assert [check_id for check_id, _ in Batch.objects.get().entries] == [rows["checks"].pk]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({}, "host: This field is required."),
        ({"host": "10.0.0.0/24"}, "host: "),
        ({"host": "db.acme.test"}, "name: The team already has a server named db.acme.test."),
        ({"host": "a.test", "family": "ipv5"}, "family: "),
        # This is found after the server has been written.
        ({"host": "a.test", "tags": ["x" * 500]}, "tags: "),
    ],
)
def test_refused_servers(refusal, server, body, message):
    assert refusal("post", URL, body).startswith(message)


def test_a_refused_change_keeps_none_of_its_parts(refusal, url, bystander):
    body = {"tags": ["prod"], "name": "web.acme.test"}
    assert refusal("patch", url, body).startswith("name: The team already has")


def test_another_teams_profile_is_refused(api_of, other_team, refusal, url):
    theirs = api_of(other_team).post("/api/v1/profiles/", {"name": "Theirs", "open_ports": [22]})
    assert refusal("patch", url, {"profile": theirs.json()["id"]}).startswith("profile: ")


@pytest.mark.parametrize(
    ("body", "changed", "sentence"),
    [
        ({"action": "pause"}, {"paused": True}, "CI paused 1 check"),
        ({"action": "interval", "interval": "1h"}, {"interval": 3600}, "CI changed 1 check"),
        ({"action": "tag", "tags": ["eu"]}, {"server__tags__name": "eu"}, "CI tagged 1 server"),
        (
            {"action": "profile", "profile": "Web server"},
            {"server__profile__name": "Web server"},
            "CI changed 1 server",
        ),
    ],
)
def test_a_bulk_action_reaches_the_listed_servers_only(
    api, server, bystander, audited, body, changed, sentence
):
    assert api.post(f"{URL}bulk/", body | {"servers": [server.pk]}).status_code == 200
    assert {check.server for check in Check.objects.filter(**changed)} == {server}
    assert [entry[0] for entry in audited()] == [sentence]


def test_bulk_actions_on_all_that_match(api, rows, server, url, bystander):
    def act(action, **more):
        body = {"action": action, "all": True, "filter": {"search": "db"}, **more}
        return api.post(f"{URL}bulk/", body).json()["message"]

    api.patch(url, {"tags": ["eu", "prod"]})
    assert act("untag", tags=["eu"]) == "Untagged 1 server."
    assert api.get(url).json()["tags"] == ["prod"]
    assert act("pause") == "Paused 1 port."
    assert act("check_now") == "Nothing to check: resume a port first."
    assert act("resume") == "Resumed 1 port."
    assert Schedule.objects.filter(pk=rows["checks"].pk).exists()
    assert act("delete") == "Deleted 1 server."
    assert Server.objects.get() == bystander.server


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"action": "delete"}, "Give either servers or all."),
        ({"action": "delete", "all": True, "servers": [1]}, "Give either servers or all."),
        ({"action": "explode", "all": True}, "action: "),
        ({"action": "tag", "all": True}, "tags: Enter a tag."),
        ({"action": "interval", "all": True}, "interval: "),
        ({"action": "profile", "all": True, "profile": "Nope"}, "profile: There is no profile"),
    ],
)
def test_refused_bulk_actions(refusal, server, body, message):
    assert refusal("post", f"{URL}bulk/", body).startswith(message)


def test_who_may_write(statuses, server, url):
    assert statuses("post", URL, {}) == [401, 403, 400, 400]
    assert statuses("put", url, {"host": "a.test"}) == [401, 403, 404, 200]
    assert statuses("patch", url, {"name": "db"}) == [401, 403, 404, 200]
    assert statuses("post", f"{url}check-now/") == [401, 403, 404, 202]
    assert statuses("post", f"{url}verify/?wait=0") == [401, 403, 404, 409]
    # To another team, the listed server matches nothing.
    pause = {"action": "pause", "servers": [server.pk]}
    assert statuses("post", f"{URL}bulk/", pause) == [401, 403, 200, 200]
    assert statuses("delete", url) == [401, 403, 404, 204]
