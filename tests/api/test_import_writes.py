import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from portchecks.inventory import writes
from portchecks.inventory.models import Check

URL = "/api/v1/import/"
FILE = "host,port,expected\ndb.acme.test,22,closed\ndb.acme.test,80,open\n"


@pytest.fixture(autouse=True)
def _two_checks(team):
    writes.create_checks(writes.create_server(team, host="db.acme.test"), [22, 5432])


def send(api, query="", text=FILE):
    return api.post(f"{URL}?{query}", text, content_type="text/csv")


def counts(response):
    return [response.json()[kind] for kind in ("created", "changed", "unchanged", "deleted")]


def expectations(team):
    return dict(Check.objects.of(team).values_list("port", "expected"))


def test_an_import_adds_and_changes_and_prunes_only_if_asked(api, team, audited):
    assert counts(send(api)) == [1, 1, 0, 0]
    assert expectations(team) == {22: "closed", 80: "open", 5432: "open"}
    assert counts(send(api, "prune=true")) == [0, 0, 2, 1]
    assert expectations(team) == {22: "closed", 80: "open"}
    assert [entry[0] for entry in audited()] == [
        "CI imported 1 check",
        "CI changed by import 1 check",
        "CI pruned 1 check",
    ]


def test_a_file_may_come_as_a_form(api, team):
    file = SimpleUploadedFile("checks.csv", FILE.encode())
    assert counts(api.post(URL, {"file": file}, format="multipart")) == [1, 1, 0, 0]
    assert expectations(team)[80] == "open"


def test_a_dry_run_and_a_bad_line_store_nothing(api, stored):
    before = stored()
    assert counts(send(api, "dry_run=true&prune=true")) == [1, 1, 0, 1]
    refused = send(api, text=f"{FILE}db.acme.test,0,open\n")
    assert (refused.status_code, "Line 4" in refused.json()["error"]["message"]) == (400, True)
    assert stored() == before


def test_who_may_write(api_of, team, other_team):
    assert send(api_of(team, read_only=True)).status_code == 403
    assert counts(send(api_of(other_team), "prune=true")) == [2, 0, 0, 0]
    assert expectations(team) == {22: "open", 5432: "open"}
