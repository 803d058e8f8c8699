from datetime import time, timedelta

import pytest
from django.utils import timezone

from portchecks.inventory import maintenance, writes
from portchecks.inventory.models import Window

URL = "/api/v1/maintenance-windows/"
PATCHING = {"name": "Patching", "first_day": "2030-01-01", "at": "03:00", "minutes": 30}


@pytest.fixture
def url(rows):
    return f"{URL}{rows['maintenance-windows'].pk}/"


def test_create(api, team, audited):
    weekly = {"tag": "Prod", "time_zone": "Europe/Rome", "repeat": "weekly", "weekdays": [4, 1]}
    response = api.post(URL, PATCHING | weekly)
    made = Window.objects.get(team=team, time_zone="Europe/Rome", repeat="weekly", **PATCHING)
    assert (response.status_code, response.json()["id"]) == (201, made.pk)
    assert (made.tag, made.weekdays) == ("prod", [1, 4])
    [(sentence, _, after)] = audited()
    assert (sentence, after["weekdays"]) == ("CI added window Patching", "1, 4")


def test_a_window_that_starts_now_quiets_its_server_only(api, team, clock):
    quiet, loud = (writes.create_server(team, host=host).pk for host in ("a.test", "b.test"))
    now = timezone.now()
    starting = {"server": quiet, "first_day": f"{now:%F}", "at": f"{now:%R}", "time_zone": "UTC"}
    end = now + timedelta(minutes=30)
    assert api.post(URL, PATCHING | starting).json()["in_force_until"] == f"{end:%FT%TZ}"
    assert maintenance.quiet_until(team.pk, [quiet, loud], now) == {quiet: end}


def test_patch_changes_only_what_it_names(api, url, audited):
    assert api.patch(url, {"minutes": 90}).status_code == 200
    assert Window.objects.values_list("name", "at", "minutes").get() == ("Work", time(3), 90)
    assert audited() == [("CI changed window Work", {"minutes": "5"}, {"minutes": "90"})]


def test_delete(api, url, audited):
    assert api.delete(url).status_code == 204
    assert not Window.objects.exists()
    assert audited() == [("CI deleted window Work", {}, {})]


@pytest.mark.parametrize(
    "wrong",
    [
        {"name": "Work"},
        {"at": "25:00"},
        {"first_day": "1999-12-31"},
        {"minutes": 0},
        {"time_zone": "Mars/Olympus"},
        {"repeat": "hourly"},
        {"weekdays": [7]},
    ],
    ids=str,
)
def test_refusals_name_the_field(refusal, url, wrong):
    [field] = wrong
    assert refusal("post", URL, PATCHING | wrong).startswith(f"{field}: ")


def test_a_window_is_for_a_server_or_a_tag(refusal, rows, url):
    both = {"server": rows["servers"].pk, "tag": "prod"}
    assert refusal("patch", url, both) == "tag: Choose a server or a tag, not both."


def test_who_may_write(statuses, rows, url):
    new = PATCHING | {"server": rows["servers"].pk}
    assert statuses("post", URL, new) == [401, 403, 400, 201]
    assert statuses("put", url, PATCHING | {"name": "Move"}) == [401, 403, 404, 200]
    assert statuses("patch", url, {"minutes": 1}) == [401, 403, 404, 200]
    assert statuses("delete", url) == [401, 403, 404, 204]
