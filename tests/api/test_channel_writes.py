import pytest

from portchecks.alerts.channel_writes import save_channel
from portchecks.alerts.models import Channel
from tests.support.http import HttpServer

URL = "/api/v1/channels/"


@pytest.fixture
def receiver():
    with HttpServer(lambda _: (200, "ok")) as server:
        yield server


@pytest.fixture
def channel(team, receiver):
    return save_channel(Channel(team=team, kind="slack"), {"url": f"{receiver.url}/s3cret"})


@pytest.fixture
def url(channel):
    return f"{URL}{channel.pk}/"


def test_create(api, team, receiver, audited):
    fields = {"kind": "slack", "name": "Ops", "delay_minutes": 5, "remind_minutes": 60}
    settings = {"url": f"{receiver.url}/s3cret"}
    response = api.post(URL, fields | {"tags": ["Prod"], "settings": settings})
    made = Channel.objects.get(team=team, **fields)
    assert (response.status_code, response.json()["id"]) == (201, made.pk)
    assert (made.settings, made.tags) == (settings, ["prod"])
    [(sentence, _, after)] = audited()
    assert (sentence, after["settings"]) == ("CI added channel Ops", "set")
    assert "s3cret" not in response.text + str(after) + str(list(Channel.objects.values()))


def test_a_strangers_address_is_asked_first(api, mailoutbox, django_capture_on_commit_callbacks):
    body = {"kind": "mail", "settings": {"address": "stranger@other.test"}, "confirmed": True}
    with django_capture_on_commit_callbacks(execute=True):
        assert api.post(URL, body).json()["confirmed"] is False
    assert [mail.to for mail in mailoutbox] == [["stranger@other.test"]]


def test_patch_changes_only_what_it_names(api, channel, url, audited):
    assert api.patch(url, {"enabled": False}).status_code == 200
    changed = Channel.objects.get(pk=channel.pk)
    assert (changed.enabled, changed.settings) == (False, channel.settings)
    assert audited() == [("CI changed channel Slack", {"enabled": "True"}, {"enabled": "False"})]


def test_a_new_secret_replaces_the_old_and_is_not_audited(api, channel, url, receiver, audited):
    api.patch(url, {"settings": {"url": f"{receiver.url}/newer"}})
    assert Channel.objects.get(pk=channel.pk).settings == {"url": f"{receiver.url}/newer"}
    assert audited() == [("CI changed channel Slack", {}, {"settings": "set"})]


def test_delete(api, url, audited):
    assert api.delete(url).status_code == 204
    assert not Channel.objects.filter(kind="slack").exists()
    assert audited() == [("CI deleted channel Slack", {}, {})]


def test_a_test_reports_the_services_answer(api, url, receiver):
    assert api.post(f"{url}test/").json()["sent"] is True
    assert [request.path for request in receiver.requests] == ["/s3cret"]
    receiver.answer = lambda _: (404, "")
    failed = api.post(f"{url}test/").json()
    assert (failed["sent"], "404" in failed["answer"]) == (False, True)
    assert api.get(url).json()["last_error"] == failed["answer"]


def test_the_members_channel_is_tested_on_one_owner_and_stays(api, owner, mailoutbox, refusal):
    [members] = api.get(URL).json()["results"]
    assert api.post(f"{URL}{members['id']}/test/").json()["sent"] is True
    assert [mail.to for mail in mailoutbox] == [[owner.email]]
    assert "not deleted" in refusal("delete", f"{URL}{members['id']}/")


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"kind": "pigeon"}, "kind: "),
        ({"kind": "members"}, "kind: "),
        ({"settings": {"url": "ftp://hooks.test/"}}, "url: "),
        ({"delay_minutes": 20_000}, "delay_minutes: A delay is at most a week."),
        ({"remind_minutes": 1}, "remind_minutes: Reminders come"),
    ],
)
def test_refusals(refusal, channel, url, wrong, message):
    new = {"kind": "slack", "settings": channel.settings} | wrong
    assert refusal("post", URL, new).startswith(message)
    assert refusal("patch", url, wrong).startswith(message)


def test_who_may_write(statuses, url, receiver):
    assert statuses("post", URL, {}) == [401, 403, 400, 400]
    assert statuses("put", url, {"kind": "slack", "name": "Ops"}) == [401, 403, 404, 200]
    assert statuses("patch", url, {"name": "Night"}) == [401, 403, 404, 200]
    assert statuses("post", f"{url}test/") == [401, 403, 404, 200]
    assert len(receiver.requests) == 1
    assert statuses("delete", url) == [401, 403, 404, 204]


def test_a_test_never_goes_to_a_deactivated_owner(api, team, owner, outsider, mailoutbox):
    team.memberships.create(user=outsider, role="owner")
    [members] = api.get(URL).json()["results"]
    type(owner).objects.filter(pk=owner.pk).update(is_active=False)
    api.post(f"{URL}{members['id']}/test/")
    assert [mail.to for mail in mailoutbox] == [[outsider.email]]
