from datetime import timedelta

import pytest
from django.utils import timezone

from portchecks.inventory import tagging

INCIDENTS = "/api/v1/incidents/"


@pytest.fixture
def url(rows):
    return f"{INCIDENTS}{rows['incidents'].pk}/"


def test_filters(api, rows):
    def count(query):
        return len(api.get(f"{INCIDENTS}?{query}").json()["results"])

    tagging.set_tags(rows["servers"], ["prod"])
    server = rows["servers"].pk
    assert count(f"tag=prod&server={server}&kind=outage&state=ongoing&acknowledged=false") == 1
    assert count("open=true&tag=") == 1
    for query in ("tag=dev", "state=ended", "acknowledged=true", "kind=exposure", "open=false"):
        assert count(query) == 0, query
    for name in ("tag", "server", "check", "kind", "state"):
        assert api.get(f"{INCIDENTS}?{name}=x%00").status_code == 400, name


def test_acknowledge_renew_and_take_back(api, url, rows, team, clock):
    team.channels.update(delay_minutes=10)
    first = api.post(f"{url}acknowledge/", {"until": timezone.now() + timedelta(hours=1)}).json()
    assert first["acknowledged_until"]
    assert first["outcome"]["changed"] == [first["id"]]
    assert first["outcome"]["delayed_channels"] == [rows["channels"].name]
    second = api.post(f"{url}acknowledge/", {"note": "Me too"}).json()
    assert (second["outcome"]["unchanged"], second["note"]) == ([first["id"]], "")

    clock.shift(1)
    assert api.post(f"{url}renew/", {"until": None}).json()["acknowledged_until"] is None
    stale = {"acknowledged_at": first["acknowledged_at"]}
    assert api.post(f"{url}unacknowledge/", stale).json()["acknowledged_at"]
    assert api.post(f"{url}unacknowledge/").json()["acknowledged_at"] is None
    assert [each["action"] for each in api.get(f"{url}comments/").json()["results"]] == [
        "acknowledged",
        "commented",
        "acknowledged",
        "unacknowledged",
    ]


def test_a_comment_that_is_sent_twice(api, url):
    first, second = (api.post(f"{url}comments/", {"text": "Disk  full"}) for _ in range(2))
    assert (first.status_code, first.json()["author"]) == (201, "CI")
    assert api.get(f"{url}comments/").json()["results"] == [second.json()]
    assert "text" in api.post(f"{url}comments/", {"text": ""}).json()["error"]["fields"]


def test_in_bulk_all_must_be_the_teams(api, api_of, team, other_team, rows):
    many, pk = f"{INCIDENTS}acknowledge/", rows["incidents"].pk
    assert api_of(other_team).post(many, {"incidents": [pk]}).status_code == 404
    assert api_of(team, read_only=True).post(many, {"incidents": [pk]}).status_code == 403
    assert api.post(many, {"incidents": [pk, pk + 1]}).status_code == 404
    assert api.post(many, {"incidents": [pk, pk]}).json()["changed"] == [pk]
