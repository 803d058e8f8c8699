import pytest

from portchecks.inventory import writes
from portchecks.sweeps.models import Routine

URL = "/api/v1/sweep-routines/"
CHANGED = "CI changed server db.acme.test"


@pytest.fixture
def daily(team):
    return {"server": writes.create_server(team, host="db.acme.test").pk, "every_days": 1}


def routines():
    return list(Routine.objects.values_list("server", "every_days", "ports"))


def test_create_replace_and_delete(api, daily, audited):
    assert api.post(URL, daily).status_code == 201
    assert routines() == [(daily["server"], 1, "common")]
    first = str(Routine.objects.get())

    weekly = api.post(URL, daily | {"every_days": 7, "ports": "ALL"}).json()
    assert routines() == [(daily["server"], 7, "all")]
    second = str(Routine.objects.get())

    assert api.delete(f"{URL}{weekly['id']}/").status_code == 204
    assert routines() == []
    assert audited() == [
        (CHANGED, {"sweeps": before}, {"sweeps": after})
        for before, after in [("", first), (first, second), (second, "")]
    ]


@pytest.mark.parametrize("wrong", [{"every_days": 3}, {"ports": "some"}], ids=str)
def test_a_refusal_keeps_the_old_routine(api, refusal, daily, wrong):
    [field] = wrong
    api.post(URL, daily)
    assert refusal("post", URL, daily | wrong).startswith(f"{field}: ")


def test_who_may_write(statuses, daily):
    assert statuses("post", URL, daily) == [401, 403, 400, 201]
    url = f"{URL}{Routine.objects.get().pk}/"
    assert statuses("patch", url, {"every_days": 7}) == [401, 403, 405, 405]
    assert statuses("delete", url) == [401, 403, 404, 204]
