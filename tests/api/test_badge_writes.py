from portchecks.inventory import writes
from portchecks.inventory.models import Badge

URL = "/api/v1/badges/"


def test_create_for_a_server_or_a_tag(api, client, team, audited):
    server = writes.create_server(team, host="db.acme.test")
    made = [api.post(URL, body).json() for body in ({"server": server.pk}, {"tag": "Prod"})]
    badges = team.badges.order_by("pk")
    assert list(badges.values_list("server", "tag")) == [(server.pk, ""), (None, "prod")]
    assert [client.get(badge["url"]).status_code for badge in made] == [200, 200]
    assert audited() == [
        ("CI added badge for db.acme.test", {}, {}),
        ("CI added badge for the tag prod", {}, {}),
    ]


def test_delete_takes_the_picture_away(api, client, rows, audited):
    url = f"{URL}{rows['badges'].pk}/"
    picture = api.get(url).json()["url"]
    assert api.delete(url).status_code == 204
    assert (Badge.objects.count(), client.get(picture).status_code) == (0, 404)
    assert audited() == [("CI deleted badge for db.acme.test", {}, {})]


def test_neither_and_both_are_refused(refusal, rows):
    for body in ({}, {"server": rows["servers"].pk, "tag": "prod"}):
        assert refusal("post", URL, body) == "tag: Choose either a server or a tag."


def test_who_may_write(statuses, rows):
    url = f"{URL}{rows['badges'].pk}/"
    assert statuses("post", URL, {"server": rows["servers"].pk}) == [401, 403, 400, 201]
    assert statuses("patch", url, {"tag": "prod"}) == [401, 403, 405, 405]
    assert statuses("delete", url) == [401, 403, 404, 204]
