import pytest

from portchecks.alerts.models import Channel

CHANNELS = "/api/v1/channels/"


@pytest.fixture
def ntfy(api):
    settings = {"server": "https://one.test", "topic": "alerts", "token": "tk_1"}
    created = api.post(CHANNELS, {"kind": "ntfy", "settings": settings})
    return f"{CHANNELS}{created.json()['id']}/"


def stored():
    return Channel.objects.get(kind="ntfy")


def test_a_new_server_needs_the_token_or_null(api, ntfy):
    moved = {"server": "https://two.test", "topic": "alerts"}
    refusal = api.patch(ntfy, {"settings": moved}).json()["error"]
    assert "with null" in refusal["fields"]["token"][0]
    assert api.patch(ntfy, {"settings": {"topic": None}}).status_code == 400
    api.patch(ntfy, {"settings": moved | {"token": None}})
    assert stored().settings == moved | {"token": ""}


def test_a_password_is_masked_and_survives_being_written_back(api, ntfy):
    server = "https://ann:hunter2@one.test"
    read = api.patch(ntfy, {"settings": {"server": server, "token": None}}).json()
    assert read["settings"]["server"] == "https://••••••••@one.test"
    assert api.put(ntfy, read).status_code == 200
    read["settings"] |= {"server": "https://••••••••@two.test", "topic": "alerts"}
    assert "password again" in api.put(ntfy, read).text
    assert stored().settings["server"] == server


def test_an_unknown_setting_is_refused(api, ntfy):
    refusal = api.patch(ntfy, {"settings": {"tokn": "tk_2"}}).json()["error"]
    assert refusal["message"].startswith("settings: There is no setting 'tokn'")


def test_failing_and_notify_only(api, ntfy):
    stored().failures.create(error="HTTP 500")
    read = api.patch(ntfy, {"notify_only": True}).json()
    assert (read["failing"], read["notify_only"]) == (True, True)
    assert api.patch(ntfy, {"settings": {"token": "tk_2"}}).json()["failing"] is False
