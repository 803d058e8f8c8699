"""Stand-ins that hold a payload to the limits that each service documents.

Each returns the text that people would see, or raises AssertionError. The tables hold each
service's replies.
"""

import json
import re
import uuid

from portchecks.alerts.channels import KINDS
from portchecks.alerts.channels.message import Message


def _json(status, **body):
    return status, json.dumps(body), {"Content-Type": "application/json"}


def telegram_error(status, description, **more):
    return _json(status, ok=False, error_code=status, description=description, **more)


def _mattermost_error(status, name):
    return _json(status, id=name, message="Failed.", detailed_error="", status_code=status)


def _teams_error(status, code):
    return _json(status, error={"code": code, "message": "Failed."})


def _pagerduty_error(error):
    body = {"status": "invalid event", "message": "Event object is invalid", "errors": [error]}
    return 400, json.dumps(body)


ACCEPTED = {
    "webhook": (204, ""),
    "slack": (200, "ok"),
    "mattermost": (200, "ok"),
    "discord": _json(200, id="1", type=0, channel_id="2"),
    "teams": (202, ""),
    "telegram": _json(200, ok=True, result={"message_id": 1}),
    "ntfy": _json(200, id="hwQ2YpKdmg", event="message", topic="alerts"),
    "pagerduty": (202, '{"status": "success", "message": "Event processed", "dedup_key": "k"}'),
}
# Each with a word of the cause that people are then told.
FINAL = [
    ("webhook", (410, ""), "Gone"),
    ("slack", (404, "no_service"), "removed"),
    ("slack", (403, "invalid_token"), "revoked"),
    ("slack", (410, "channel_is_archived"), "archived"),
    ("mattermost", _mattermost_error(404, "app.channel.get.existing.app_error"), "not exist"),
    ("mattermost", _mattermost_error(404, "web.incoming_webhook.general.app_error"), "not exist"),
    ("discord", _json(404, message="Unknown Webhook", code=10015), "deleted"),
    ("discord", _json(401, message="Invalid Webhook Token", code=50027), "not valid"),
    ("teams", _teams_error(400, "WorkflowTriggerIsNotEnabled"), "turned off"),
    ("teams", _teams_error(401, "DirectApiAuthorizationRequired"), "Anyone"),
    ("telegram", telegram_error(401, "Unauthorized"), "token"),
    ("telegram", telegram_error(400, "Bad Request: chat not found"), "chat does not"),
    ("telegram", telegram_error(400, "Bad Request: message thread not found"), "topic"),
    ("telegram", telegram_error(403, "Forbidden: bot was kicked from the group chat"), "removed"),
    ("ntfy", _json(401, code=40101, http=401, error="unauthorized"), "token"),
    ("ntfy", _json(403, code=40301, http=403, error="forbidden"), "allowed"),
    ("pagerduty", (400, "Invalid routing key"), "key"),
    ("pagerduty", _pagerduty_error("Length of 'routing_key' is incorrect"), "key"),
]
PASSING = [
    ("slack", (400, "invalid_payload"), "400"),
    ("slack", (500, "rollup_error"), "500"),
    ("mattermost", _mattermost_error(400, "web.incoming_webhook.invalid.app_error"), "passing"),
    ("mattermost", _mattermost_error(400, "web.incoming_webhook.general.app_error"), "passing"),
    ("mattermost", _mattermost_error(403, "web.incoming_webhook.user.app_error"), "creator"),
    ("mattermost", _mattermost_error(501, "web.incoming_webhook.disabled.app_error"), "off"),
    ("mattermost", (200, "<!doctype html><title>Sign in</title>"), "web page"),
    ("discord", _json(404, message="404: Not Found", code=0), "404"),
    ("teams", (200, "Microsoft Teams endpoint returned HTTP error 429"), "did not take"),
    ("telegram", telegram_error(400, "Bad Request: TOPIC_CLOSED"), "closed"),
    ("telegram", telegram_error(400, "Bad Request: have no rights to send a message"), "may not"),
    ("telegram", _json(401, description="Unauthorized"), "401"),
    ("ntfy", _json(404, code=40401, http=404, error="page not found"), "404"),
    ("ntfy", _json(429, code=42908, http=429, error="limit reached"), "429"),
    ("pagerduty", _pagerduty_error("'summary' is missing or blank"), "400"),
]


def send(kind, settings):
    """A test message, with no channel or outbox."""
    message = Message(uuid.uuid4(), "Acme", "owner@acme.test", [], "http://ports.test/")
    return KINDS[kind].send(settings, message)


def slack(request, body):
    assert len(body["text"]) <= 4000
    assert not re.search(r"<[!@#]|<https?:", body["text"]), "It would notify, or link."
    return _outside_code_is_ours(body["text"])


def mattermost(request, body):
    assert len(body["text"]) <= 4000
    assert not re.search(r"<!|@\w", body["text"]), "It would notify."
    return _outside_code_is_ours(body["text"])


def discord(request, body):
    assert len(body["content"]) <= 2000
    assert body["allowed_mentions"] == {"parse": []}
    assert request.path.endswith("wait=true")
    return _outside_code_is_ours(body["content"])


def teams(request, body):
    assert len(request.body) <= 28 * 1024
    [attachment] = body["attachments"]
    assert body["type"] == "message"
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    runs = [run for block in attachment["content"]["body"] for run in block["inlines"]]
    assert {run["type"] for run in runs} == {"TextRun"}
    return "\n".join(run["text"] for run in runs)


def telegram(request, body):
    units = body["text"].encode("utf-16-le")
    assert (request.path, body["chat_id"]) == ("/bot1:token/sendMessage", "-100")
    assert len(units) // 2 <= 4096
    assert "parse_mode" not in body
    assert body.get("message_thread_id", 2) > 1
    [entity] = body["entities"]
    assert units[entity["length"] * 2 :].decode("utf-16-le").startswith("\nhttp")
    return body["text"]


def ntfy(request, body):
    assert (request.path, request.headers["Authorization"]) == ("/", "Bearer tk_1")
    assert re.fullmatch(r"[-_A-Za-z0-9]{1,64}", body["topic"])
    assert len(request.body) <= 4096
    assert len(body["actions"]) <= 3
    return f"{body['title']}\n{body['message']}"


def pagerduty(request, body):
    assert (request.path, len(body["routing_key"])) == ("/v2/enqueue", 32)
    assert len(request.body) <= 512 * 1024
    assert len(body["dedup_key"]) <= 255
    if body["event_action"] != "trigger":
        return body["event_action"]
    payload = body["payload"]
    assert payload["source"]
    assert len(payload["summary"]) <= 1024
    assert payload["severity"] in {"critical", "error", "warning", "info"}
    return f"{payload['summary']}\n{payload['custom_details']['details']}"


def _outside_code_is_ours(text):
    before, _, after = text.split("```")
    assert not before
    assert all(
        re.fullmatch(r"(Acknowledge: )?http\S+", line) for line in after.strip().splitlines()
    )
    return text


def settings_for(kind, url):
    return {
        "telegram": {"server": url, "token": "1:token", "chat": "-100"},
        "ntfy": {"server": url, "topic": "alerts", "token": "tk_1"},
        "webhook": {"url": f"{url}/hook", "secret": f"whsec_{'A' * 32}"},
        "pagerduty": {"server": url, "key": "k" * 32},
    }.get(kind, {"url": f"{url}/hook"})
