import pytest

from portchecks.alerts.models import Incident
from portchecks.inventory.models import Check

URL = "/api/v1/incidents/"


@pytest.fixture
def url(rows):
    return f"{URL}{rows['incidents'].pk}/"


def test_the_first_acknowledgement_stands(api, url, audited):
    for note in ("On  it", "Me too"):
        assert api.post(f"{url}acknowledge/", {"note": note}).json()["note"] == "On it"
    incident = Incident.objects.get()
    assert (incident.acknowledged_by, incident.resolved_at) == ("CI", None)
    assert incident.acknowledged_at
    assert audited() == [
        ("CI acknowledged 1 incident", {}, {"note": "On it", "until": "the incident ends"}),
        ("CI commented on 1 incident", {}, {"comment": "Me too"}),
    ]


def test_expecting_it_changes_the_check_and_ends_the_incident(api, url, audited):
    assert api.post(f"{url}expect/").json()["resolution"] == "expected"
    assert Check.objects.get().expected == "closed"
    assert Incident.objects.get().resolved_at
    assert audited() == [
        ("CI changed check db.acme.test port 5432", {"expected": "open"}, {"expected": "closed"})
    ]


def test_a_long_note_is_refused(api, refusal, url):
    assert refusal("post", f"{url}acknowledge/", {"note": "x" * 2001}).startswith("note: ")
    api.post(f"{url}acknowledge/", {"note": "x" * 2000})
    assert Incident.objects.get().comments.get().text == "x" * 2000


@pytest.mark.parametrize("state", [{"resolved_at": "2025-01-01T00:00Z"}, {"kind": "uncheckable"}])
def test_only_an_ongoing_deviation_can_become_expected(refusal, url, state):
    Incident.objects.update(**state)
    assert refusal("post", f"{url}expect/").startswith("Only an ongoing outage or exposure")


def test_who_may_write(statuses, url):
    assert statuses("post", URL, {}) == [401, 403, 405, 405]
    assert statuses("patch", url, {"note": "Gone"}) == [401, 403, 405, 405]
    assert statuses("delete", url) == [401, 403, 405, 405]
    assert statuses("post", f"{url}acknowledge/") == [401, 403, 404, 200]
    assert statuses("post", f"{url}expect/") == [401, 403, 404, 200]
