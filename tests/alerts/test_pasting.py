"""Settings as people paste them. Nothing here is sent."""

import pytest
from django.core.exceptions import ValidationError

from portchecks.alerts.channels import KINDS

SLACK = "https://hooks.slack.com/services/T1/B1/x"
TEAMS = "https://flows.test/invoke?sv=1&sig=x"
KEY = "k" * 32
NTFY = {"server": "https://ntfy.test", "topic": "alerts", "token": ""}
BOT = {
    "token": "1:abc",
    "chat": "-1000000000123",
    "topic": "",
    "server": "https://api.telegram.org",
}
EU = {"key": KEY, "server": "https://events.eu.pagerduty.com"}


def clean(kind, given, old=None):
    return KINDS[kind].clean(given, old or {})


@pytest.mark.parametrize(
    "form",
    [
        "<{}>",
        ' "{}"\n',
        "“{}”",
        "`{}`",
        "\u200b{}\u00a0",
        "<{}|Alerts>",
        "[Alerts]({})",
        "'< {} >'",
    ],
)
def test_wrapping_is_dropped(form):
    assert clean("slack", {"url": form.format(SLACK)}) == {"url": SLACK}


@pytest.mark.parametrize(
    "text",
    [
        "Ann <Ann@acme.test>",
        '"Lee, Ann" <ann@acme.test>;',
        "<ann@acme.test>",
        "mailto:ann@acme.test?subject=Hi",
    ],
)
def test_a_mail_address(text):
    assert clean("mail", {"address": text}) == {"address": "ann@acme.test"}


@pytest.mark.parametrize(
    ("kind", "given", "expected"),
    [
        ("slack", {"url": SLACK.removeprefix("https://")}, {"url": SLACK}),
        ("teams", {"url": TEAMS.replace("&", "&amp;")}, {"url": TEAMS}),
        ("teams", {"url": TEAMS.replace("&", r"\u0026")}, {"url": TEAMS}),
        ("ntfy", {"server": "ntfy.test/", "topic": "alerts"}, NTFY),
        ("ntfy", {"server": "https://ntfy.test/alerts", "topic": ""}, NTFY),
        ("ntfy", {"server": "https://ntfy.test/alerts", "topic": "alerts"}, NTFY),
        ("ntfy", {"server": "", "topic": "ntfy.test/alerts/json"}, NTFY),
        ("ntfy", {"topic": "ntfy://ntfy.test/alerts"}, NTFY),
        ("ntfy", dict.fromkeys(["server", "topic"], "https://ntfy.test/alerts"), NTFY),
        ("ntfy", NTFY | {"token": "Bearer tk_1"}, NTFY | {"token": "tk_1"}),
        (
            "ntfy",
            NTFY | {"server": "https://a.test/ntfy"},
            NTFY | {"server": "https://a.test/ntfy"},
        ),
        ("telegram", BOT | {"token": "bot1:abc"}, BOT),
        ("telegram", BOT | {"token": "https://api.telegram.org/bot1:abc/getUpdates"}, BOT),
        ("telegram", {"server": f"api.telegram.org/bot1:abc/x?chat_id={BOT['chat']}"}, BOT),
        ("telegram", BOT | {"chat": "\u22121000000000123"}, BOT),
        ("telegram", BOT | {"chat": "https://t.me/acme_ops"}, BOT | {"chat": "@acme_ops"}),
        ("telegram", BOT | {"chat": "t.me/c/123/45/678"}, BOT | {"topic": "45"}),
        ("telegram", BOT | {"chat": "t.me/c/123/678?thread=45"}, BOT | {"topic": "45"}),
        ("telegram", BOT | {"chat": "", "topic": "t.me/c/123/45"}, BOT | {"topic": "45"}),
        ("pagerduty", EU | {"server": f"{EU['server']}/v2/enqueue"}, EU),
        ("pagerduty", {"key": f"{EU['server']}/integration/{KEY}/enqueue", "server": ""}, EU),
        ("pagerduty", {"server": f"{EU['server']}/integration/{KEY}/enqueue"}, EU),
    ],
)
def test_the_same_as_a_clean_one(kind, given, expected):
    assert clean(kind, given) == expected


@pytest.mark.parametrize(
    ("kind", "given", "cause"),
    [
        ("slack", {"url": "https://hooks.slack.com/triggers/T1/1/x"}, "workflow"),
        ("slack", {"url": "https://acme.slack.com/archives/C1"}, "link to a channel"),
        ("slack", {"url": "xoxb-1-2"}, "a token"),
        ("slack", {"url": SLACK.replace("B1", "B 1")}, "a space"),
        ("mattermost", {"url": "https://chat.test/acme/channels/ops"}, "link to a channel"),
        ("discord", {"url": "https://discord.com/channels/1/2"}, "link to a channel"),
        ("discord", {"url": "https://discord.com/api/webhooks/1"}, "only part"),
        ("teams", {"url": "https://teams.microsoft.com/l/channel/1"}, "link to a channel"),
        ("webhook", {"url": "hooks.test:8080/x"}, "https:// or http://"),
        ("webhook", {"url": "https://hooks.test/a\nb"}, "line break"),
        ("ntfy", {"server": "https://ntfy.sh/one", "topic": "two"}, "another topic"),
        ("ntfy", {"server": "https://a.test", "topic": "b.test/alerts"}, "another server"),
        ("ntfy", NTFY | {"server": "https://ntfy.test?auth=x"}, "has no"),
        ("ntfy", NTFY | {"server": "https://ann:1/x@ntfy.test"}, "Percent-encode"),
        ("ntfy", NTFY | {"server": "https://a:b@ntfy.test", "token": "tk_1"}, "either"),
        ("telegram", BOT | {"chat": "https://t.me/+AbC"}, "invitation"),
        ("telegram", BOT | {"chat": "https://t.me/c/123/45"}, "-1000000000123 as the chat"),
        ("telegram", BOT | {"topic": "Alerts"}, "number"),
        ("pagerduty", {"key": "u+1234567890abcdefgh"}, "REST API key"),
        ("pagerduty", EU | {"server": "https://acme.pagerduty.com"}, "not where"),
        ("mail", {"address": "Ann <ann@acme.test>, Bo <bo@acme.test>"}, "a channel for each"),
    ],
)
def test_a_refusal_names_the_cause(kind, given, cause):
    with pytest.raises(ValidationError, match=cause):
        clean(kind, given)


@pytest.mark.parametrize("kind", KINDS)
def test_an_unknown_key_is_refused(kind):
    with pytest.raises(ValidationError, match="no setting 'thread_id'"):
        clean(kind, {"thread_id": "7"})


def test_a_stored_setting_is_not_judged_again():
    stored = {"url": "https://hooks.slack.com/triggers/T1/1/x"}
    assert clean("slack", {"url": ""}, stored) == stored


def test_a_topics_url_drops_no_stored_password():
    stored = NTFY | {"server": "https://ann:hunter2@ntfy.test"}
    assert clean("ntfy", {"topic": "ntfy.test/new"}, stored) == stored | {"topic": "new"}
    with pytest.raises(ValidationError, match="another server"):
        clean("ntfy", {"topic": "other.test/new"}, stored)


def test_the_path_of_a_stored_server_never_becomes_the_topic():
    stored = NTFY | {"server": "https://ann:old@a.test/ntfy"}
    same_place = {"server": "https://ann:new@a.test/ntfy"}
    assert clean("ntfy", same_place, stored) == stored | same_place
    with pytest.raises(ValidationError, match="Enter the topic again"):
        clean("ntfy", {"server": "b.test/ntfy/"}, stored)
