"""Incoming webhooks of Slack and of Mattermost, which takes the same payload."""

from functools import partial
from html import escape

from portchecks.alerts.channels import rendering
from portchecks.alerts.channels.kind import WEBHOOK_URL, Kind, Settings
from portchecks.alerts.channels.message import Message
from portchecks.alerts.channels.posting import as_code_block, encode, post

# Both split a longer message at about 4,000 characters, which would end the code block.
_TEXT_BYTES = 3000


def _send(settings: Settings, message: Message, *, reads_entities: bool) -> str:
    lines = [rendering.headline(message), *rendering.lines(message)]
    # <!channel> and <@user> work even inside a code block.
    inert = [
        escape(line, quote=False) if reads_entities else line.replace("<", "<\N{ZERO WIDTH SPACE}")
        for line in lines
    ]
    text = "\n".join(
        [as_code_block(rendering.fitted(inert, _TEXT_BYTES)), *rendering.link_lines(message)]
    )
    return post(settings["url"], encode({"text": text, "unfurl_links": False}))


KIND = Kind("Slack", [WEBHOOK_URL], partial(_send, reads_entities=True))
MATTERMOST = Kind("Mattermost", [WEBHOOK_URL], partial(_send, reads_entities=False))
