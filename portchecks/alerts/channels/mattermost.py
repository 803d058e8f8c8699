"""Mattermost's incoming webhooks, which take Slack's payload."""

import re
from http import HTTPStatus

from monitoring.http import Reply, Url
from portchecks.alerts.channels import slack
from portchecks.alerts.channels.failures import Refused
from portchecks.alerts.channels.kind import Kind, Settings, webhook_url
from portchecks.alerts.channels.message import Message
from portchecks.alerts.channels.pasting import clean_service_url
from portchecks.alerts.channels.posting import explained, post, try_again, value_in

# Newer servers give every failure the id `general`, so the status tells them apart.
_WEBHOOK_ERRORS = ("web.incoming_webhook.", "app.channel.get.existing.")
# It answers 400 and 403 when its database fails, too. So they are not final.
_PASSING: dict[int, str] = {
    HTTPStatus.BAD_REQUEST: "The webhook is deleted, or Mattermost has a passing fault.",
    HTTPStatus.FORBIDDEN: "The webhook's creator may not post there, or Mattermost has a fault.",
    HTTPStatus.NOT_IMPLEMENTED: "Incoming webhooks are turned off on this server.",
}


def send(settings: Settings, message: Message) -> str:
    return str(post(settings["url"], slack.payload(message, _make_inert), judge=_judge))


def _make_inert(line: str) -> str:
    """In a code block, Mattermost would show an HTML entity as it is written."""
    return line.replace("<", "<\N{ZERO WIDTH SPACE}")


def _judge(reply: Reply) -> None:
    if not value_in(reply, "id").startswith(_WEBHOOK_ERRORS):
        return
    if reply.status == HTTPStatus.NOT_FOUND:
        raise Refused(explained(reply, "The Mattermost channel does not exist."))
    raise try_again(reply, _PASSING.get(reply.status, ""))


def _clean_url(text: str) -> str:
    url = clean_service_url(text)
    target = Url.parse(url).target
    if "/hooks/" not in target and re.search("/(channels|messages|pl|integrations)/", target):
        raise ValueError(
            "This is a link to a channel or a page of Mattermost. Enter an incoming webhook's "
            "URL, which has /hooks/ in it."
        )
    return url


KIND = Kind("Mattermost", [webhook_url(_clean_url, "Of an incoming webhook.")], send)
