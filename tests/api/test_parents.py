from portchecks.inventory import writes

SERVERS = "/api/v1/servers/"


def test_a_parent_is_an_id(api, other_team):
    gate = api.post(SERVERS, {"host": "gate.test"}).json()
    db = api.post(SERVERS, {"host": "db.test", "parent": gate["id"]}).json()
    assert (gate["parent"], db["parent"]) == (None, gate["id"])
    assert api.get(SERVERS, {"parent": gate["id"], "search": "db"}).json()["results"] == [db]
    assert api.put(f"{SERVERS}{db['id']}/", {"host": "db.test"}).json()["parent"] == gate["id"]

    for wrong in (db["id"], writes.create_server(other_team, host="other.test").pk):
        response = api.patch(f"{SERVERS}{gate['id']}/", {"parent": wrong})
        assert list(response.json()["error"]["fields"]) == ["parent"]
    assert api.patch(f"{SERVERS}{db['id']}/", {"parent": None}).json()["parent"] is None


def test_in_bulk_a_forgotten_parent_removes_none(api, team):
    gate, db = (writes.create_server(team, host=host) for host in ("gate.test", "db.test"))
    body = {"action": "parent", "all": True}
    api.post(f"{SERVERS}bulk/", body | {"parent": gate.pk})
    assert api.post(f"{SERVERS}bulk/", body).status_code == 400
    assert gate.children.get() == db
    api.post(f"{SERVERS}bulk/", body | {"parent": None})
    assert not gate.children.exists()
