import json
import re
from itertools import pairwise
from pathlib import Path

import pytest
from django.core.exceptions import ValidationError
from django.core.management import CommandError, call_command
from django.utils import timezone
from standardwebhooks import Webhook

from portchecks.alerts import channel_writes
from portchecks.alerts.incidents import acknowledging
from portchecks.alerts.models import Channel, Incident
from portchecks.inventory import writes
from portchecks.inventory.models import Check
from tests.alerts import services

HOSTILE = "@everyone <!channel> ``` [x](http://evil.test) *😀* &amp;"
KINDS = ["slack", "mattermost", "discord", "teams", "telegram", "ntfy", "pagerduty"]


@pytest.fixture
def connect(receiver, add_channel):
    """Returns what the service showed. It refuses a second message within its rate limit."""

    def connect(kind):
        shown, times = [], []

        def answer(request):
            times.append(timezone.now().timestamp())
            if kind != "pagerduty" and any(b - a < 3 for a, b in pairwise(times)):
                return 429, ""
            shown.append(getattr(services, kind)(request, json.loads(request.body)))
            return services.ACCEPTED[kind]

        receiver.answer = answer
        return add_channel(kind, services.settings_for(kind, receiver.url)), shown

    return connect


@pytest.mark.parametrize("kind", KINDS)
def test_a_lone_alert_and_a_huge_digest_with_hostile_names(recorder, team, connect, wait, kind):
    channel, shown = connect(kind)
    servers = [
        writes.create_server(team, host=f"web-{n}.acme.test", name=f"{n} {HOSTILE * 4}")
        for n in range(60)
    ]
    recorder.deviate(*writes.create_checks(servers[0], [5432]))
    wait()
    recorder.deviate(*(c for server in servers for c in writes.create_checks(server, range(1, 6))))
    wait()
    assert set(channel.deliveries.values_list("state", "attempts")) == {("sent", 1)}
    lone, digest = shown
    assert all(word in lone for word in ("everyone", "web-0.acme.test", "5432"))
    assert "Ports on 60 servers: 300 down" in digest


@pytest.mark.parametrize("kind", KINDS)
def test_the_test_button_shows_the_real_status(client, owner, connect, receiver, kind):
    channel, shown = connect(kind)
    client.force_login(owner)
    status, *_ = services.ACCEPTED[kind]
    assert f"HTTP {status} " in client.post(f"/channels/{channel.pk}/test/", follow=True).text
    assert "A test from Portchecks" in shown[0]
    receiver.answer = lambda _: (403, "")
    client.post(f"/channels/{channel.pk}/test/", follow=True)
    pages = client.get("/teams/acme/channels/").text + client.get(f"/channels/{channel.pk}/").text
    assert "HTTP 403 Forbidden" in pages
    assert not re.search("/hook|1:token|tk_1|kkkk", pages)


def test_pagerduty_resolves_when_the_last_port_of_its_alert_is_over(
    recorder, team, server, connect, receiver, wait
):
    _, shown = connect("pagerduty")
    first, second = writes.create_checks(server, [1, 2])
    for step in (
        lambda: recorder.deviate(first, second),
        lambda: acknowledging.acknowledge(team, Incident.objects.all()),
        lambda: recorder.recover(first),
        lambda: writes.set_paused(Check.objects.filter(pk=second.pk), True),
    ):
        step()
        wait()
    assert shown[1:] == ["acknowledge", "resolve"]
    assert len({json.loads(request.body)["dedup_key"] for request in receiver.requests}) == 1


def test_a_webhook_passes_the_specifications_own_verifier(
    recorder, check, receiver, client, owner, wait
):
    client.force_login(owner)
    form = {"url": receiver.url, "scope": "everything", "delay_minutes": 0, "remind_minutes": 0}
    page = client.post("/teams/acme/channels/add/webhook/", form | {"enabled": "on"})
    recorder.deviate(check)
    wait()
    [request] = receiver.requests
    payload = Webhook(page.context["secret"]).verify(request.body, dict(request.headers))
    assert (payload["type"], payload["data"]["version"]) == ("incidents.changed", 1)
    documented = (Path(__file__).parents[2] / "docs/webhook.md").read_text()
    example = json.loads(documented.split("```json")[1].split("```")[0])
    for ours, theirs in (
        (payload["data"], example["data"]),
        (incident_in(payload), incident_in(example)),
    ):
        assert list(ours) == list(theirs)


def incident_in(payload):
    return payload["data"]["events"][0]["incident"]


def test_an_outside_address_confirms_and_unsubscribes(
    recorder, server, add_channel, smtp, wait, client
):
    def alerts_after(port):
        smtp.messages.clear()
        recorder.deviate(*writes.create_checks(server, [port]))
        wait()
        return [each for each in smtp.messages if each["To"] == "noc@partner.test"]

    channel = add_channel("mail", {"address": "NOC@partner.test"})
    link = re.search(r"http\S+", smtp.messages[0].get_content())[0]
    client.get(link)
    assert alerts_after(1) == []
    client.post(link, {"subscribe": ""})
    [alert] = alerts_after(2)
    client.post(alert["List-Unsubscribe"].strip(" <>"), {"List-Unsubscribe": "One-Click"})
    assert alerts_after(3) == []
    channel_writes.save_channel(
        Channel.objects.get(pk=channel.pk), {"address": "other@partner.test"}
    )
    assert client.post(link, {"subscribe": ""}).status_code == 404


def test_a_secret_is_kept_when_left_empty_but_not_for_another_server(add_channel, receiver):
    channel = add_channel("telegram", services.settings_for("telegram", receiver.url))
    channel_writes.save_channel(channel, {"token": "", "chat": "7"})
    assert channel.settings["token"] == "1:token"
    with pytest.raises(ValidationError, match="Enter the bot token again"):
        channel_writes.save_channel(channel, {"server": f"{receiver.url}/mine"})


def test_a_barred_address_is_refused_on_entry(add_channel):
    with pytest.raises(ValidationError, match="PORTCHECKS_ALLOWED_NETWORKS"):
        add_channel("slack", {"url": "http://192.0.2.1/hook"})


def test_keys_can_be_rotated(add_channel, receiver, settings):
    settings.PORTCHECKS_ENCRYPTION_KEYS = ["old"]
    add_channel("slack", {"url": receiver.url})
    settings.PORTCHECKS_ENCRYPTION_KEYS = ["new"]
    with pytest.raises(CommandError, match="no longer lists"):
        call_command("rotate_secrets")
    settings.PORTCHECKS_ENCRYPTION_KEYS = ["new", "old"]
    call_command("rotate_secrets")
    settings.PORTCHECKS_ENCRYPTION_KEYS = ["new"]
    assert Channel.objects.get().settings == {"url": receiver.url}
