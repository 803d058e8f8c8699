"""Stand-ins that hold a payload to the limits that each service documents.

Each returns the text that people would see, or raises AssertionError.
"""

import re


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
    [entity] = body["entities"]
    assert units[entity["length"] * 2 :].decode("utf-16-le").startswith("\nhttp")
    return body["text"]


def ntfy(request, body):
    assert (request.path, request.headers["Authorization"]) == ("/", "Bearer tk_1")
    assert re.fullmatch(r"[-_A-Za-z0-9]{1,64}", body["topic"])
    assert len(body["message"].encode()) <= 4096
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
        "pagerduty": {"server": url, "key": "k" * 32},
    }.get(kind, {"url": f"{url}/hook"})
