"""No worker runs here, so a sweep is only ever asked for."""

import pytest

from portchecks.inventory import writes
from portchecks.sweeps.models import Sweep

URL = "/api/v1/sweeps/"


@pytest.fixture
def server(team):
    return writes.create_server(team, host="db.acme.test")


def test_create(api, team, server, audited):
    response = api.post(URL, {"server": server.pk, "ports": "20-25", "purpose": "discover"})
    sweep = Sweep.objects.get(team=team, server=server)
    assert (response.status_code, response.json()["state"]) == (201, "waiting")
    assert (sweep.ports, sweep.port_count, sweep.purpose) == ("20-25", 6, "discover")
    assert audited() == [("CI swept server db.acme.test", {}, {"ports": "20-25"})]


def test_a_token_cannot_waive_the_proof(api, server):
    api.post(URL, {"server": server.pk, "needs_proof": False})
    found = Sweep.objects.values_list("ports", "purpose", "needs_proof").get()
    assert found == ("common", "watch", True)


def test_a_server_has_one_sweep_under_way(api, refusal, server):
    first, again = (api.post(URL, {"server": server.pk, "ports": "22"}).json() for _ in range(2))
    assert first["id"] == again["id"] == Sweep.objects.get().pk
    another = {"server": server.pk, "ports": "23"}
    assert refusal("post", URL, another) == "ports: Another sweep of this server is under way."


@pytest.mark.parametrize("wrong", [{"ports": "0-70000"}, {"purpose": "recheck"}], ids=str)
def test_refusals_name_the_field(refusal, server, wrong):
    [field] = wrong
    assert refusal("post", URL, {"server": server.pk} | wrong).startswith(f"{field}: ")


def test_who_may_write(statuses, server):
    assert statuses("post", URL, {"server": server.pk}) == [401, 403, 400, 201]
    url = f"{URL}{Sweep.objects.get().pk}/"
    assert statuses("patch", url, {"ports": "all"}) == [401, 403, 405, 405]
    assert statuses("delete", url) == [401, 403, 405, 405]
