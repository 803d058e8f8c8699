import pytest

from portchecks.inventory import writes
from portchecks.inventory.models import Check, Schedule
from portchecks.probing.models import Batch

URL = "/api/v1/checks/"


@pytest.fixture
def check(rows):
    return rows["checks"]


@pytest.fixture
def url(check):
    return f"{URL}{check.pk}/"


def test_create(api, check, audited):
    fields = {"label": "SSH", "expected": "closed", "timeout": 2.5, "confirmations": 4}
    response = api.post(URL, {"server": check.server_id, "port": 22, "interval": "5m", **fields})
    made = Check.objects.get(server=check.server, port=22, interval=300, **fields)
    assert (response.status_code, response.json()["id"]) == (201, made.pk)
    assert Schedule.objects.get(pk=made.pk).interval == 300
    shown = fields | {"interval": "5m", "timeout": "2.5", "confirmations": "4"}
    assert audited() == [("CI added 1 check", {}, shown)]


def test_patch_changes_only_what_it_names(api, check, url, audited):
    assert api.patch(url, {"interval": "1h"}).json()["interval"] == "1h"
    assert Check.objects.values_list("port", "expected", "interval").get() == (5432, "open", 3600)
    assert Schedule.objects.get().interval == 3600
    assert audited() == [
        ("CI changed check db.acme.test port 5432", {"interval": "1m"}, {"interval": "1h"})
    ]


def test_pausing_takes_it_off_the_schedule(api, url):
    api.patch(url, {"paused": True})
    assert not Schedule.objects.exists()
    api.patch(url, {"paused": False})
    assert Schedule.objects.exists()


def test_putting_back_what_was_read_changes_nothing(api, url, stored):
    before = stored()
    assert api.put(url, api.get(url).json()).status_code == 200
    assert stored() == before


def test_delete(api, check, url, audited):
    [other] = writes.create_checks(check.server, [22])
    assert api.delete(url).status_code == 204
    assert Check.objects.get().pk == Schedule.objects.get().pk == other.pk
    assert audited() == [("CI deleted 1 check", {}, {})]


def test_check_now(api, check, url):
    writes.create_checks(check.server, [22])
    response = api.post(f"{url}check-now/")
    assert (response.status_code, response.json()) == (202, {"message": "Checking 1 port now."})
    assert [check_id for check_id, _ in Batch.objects.get().entries] == [check.pk]


@pytest.mark.parametrize(
    "wrong",
    [
        {"port": 0},
        {"port": 65536},
        {"port": 5432},
        {"expected": "ajar"},
        {"interval": "7s"},
        {"timeout": 0},
        {"timeout": 11},
        {"confirmations": 0},
    ],
    ids=str,
)
def test_refusals_name_the_field(refusal, check, wrong):
    [field], [other] = wrong, writes.create_checks(check.server, [80])
    new = {"server": check.server_id, "port": 22} | wrong
    assert refusal("post", URL, new).startswith(f"{field}: ")
    assert refusal("patch", f"{URL}{other.pk}/", wrong).startswith(f"{field}: ")


def test_a_check_stays_on_its_server(refusal, team, url):
    body = {"server": writes.create_server(team, host="web.acme.test").pk}
    assert refusal("patch", url, body) == "server: A check cannot move to another server."


def test_who_may_write(statuses, check, url):
    assert statuses("post", URL, {"server": check.server_id, "port": 22}) == [401, 403, 400, 201]
    assert statuses("put", url, {"server": check.server_id, "port": 80}) == [401, 403, 404, 200]
    assert statuses("patch", url, {"label": "Web"}) == [401, 403, 404, 200]
    assert statuses("post", f"{url}check-now/") == [401, 403, 404, 202]
    assert statuses("delete", url) == [401, 403, 404, 204]
