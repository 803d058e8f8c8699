"""Slack's incoming webhooks."""

from collections.abc import Callable
from functools import partial
from html import escape

from monitoring.http import Reply, Url
from portchecks.alerts.channels import rendering
from portchecks.alerts.channels.failures import Refused
from portchecks.alerts.channels.kind import Kind, Settings, webhook_url
from portchecks.alerts.channels.message import Message
from portchecks.alerts.channels.pasting import clean_service_url, is_under
from portchecks.alerts.channels.posting import as_code_block, encode, explained, post

# A longer message is split at about 4,000 characters, which would end the code block.
_TEXT_BYTES = 3000
_FINAL = {
    b"no_service": "The webhook is disabled or removed.",
    b"no_service_id": "The webhook's URL is not valid.",
    b"no_active_hooks": "The webhook is disabled.",
    b"invalid_token": "The webhook's URL is not valid, or has been revoked.",
    b"no_team": "The workspace does not exist.",
    b"team_disabled": "The workspace is no longer active.",
    b"channel_not_found": "The Slack channel does not exist.",
    b"user_not_found": "The Slack user does not exist.",
    b"channel_is_archived": "The Slack channel is archived.",
    b"action_prohibited": "An admin of the workspace forbids this webhook to post.",
    b"posting_to_general_channel_denied": "The webhook's creator may not post in #general.",
}


def send(settings: Settings, message: Message) -> str:
    body = payload(message, partial(escape, quote=False))
    return str(post(settings["url"], body, judge=_judge))


def payload(message: Message, make_inert: Callable[[str], str]) -> bytes:
    """<!channel> and <@user> work even inside a code block, so each line is made inert."""
    lines = [make_inert(line) for line in (rendering.headline(message), *rendering.lines(message))]
    block = as_code_block(rendering.fitted(lines, _TEXT_BYTES))
    text = "\n".join([block, *rendering.link_lines(message)])
    return encode({"text": text, "unfurl_links": False})


def _judge(reply: Reply) -> None:
    if 400 <= reply.status < 500 and (cause := _FINAL.get(reply.body.strip())):
        raise Refused(explained(reply, cause))


def _clean_url(text: str) -> str:
    wanted = "Enter an incoming webhook's URL, which starts with https://hooks.slack.com/services/."
    if text.startswith(("xox", "xapp-")):
        raise ValueError(f"This is a token. {wanted}")
    cleaned = clean_service_url(text)
    url = Url.parse(cleaned)
    if is_under(url.host, "slack.com", "slack-gov.com"):
        if url.target.startswith(("/triggers/", "/workflows/", "/shortcuts/")):
            raise ValueError(f"This starts a Slack workflow. {wanted}")
        if not url.host.startswith("hooks."):
            raise ValueError(f"This is a link to a channel or a page of Slack. {wanted}")
    return cleaned


KIND = Kind("Slack", [webhook_url(_clean_url, "Of an incoming webhook.")], send)
