"""A Microsoft Teams workflow with the trigger "When a Teams webhook request is received"."""

from typing import Any

from portchecks.alerts.channels import rendering
from portchecks.alerts.channels.kind import WEBHOOK_URL, Kind, Settings
from portchecks.alerts.channels.message import Message
from portchecks.alerts.channels.posting import encode, post

_TEXT_BYTES = 8000  # With each line's wrapping, well within a message's 28 KB.


def send(settings: Settings, message: Message) -> str:
    lines = rendering.fitted(rendering.lines(message), _TEXT_BYTES).splitlines()
    links = {"Open": message.link, "Acknowledge": message.acknowledge_link}
    card = {
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [
            _plain(rendering.headline(message), weight="Bolder"),
            *map(_plain, filter(None, lines)),
        ],
        "actions": [
            {"type": "Action.OpenUrl", "title": title, "url": url}
            for title, url in links.items()
            if url
        ],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return post(settings["url"], encode({"type": "message", "attachments": [attachment]}))


def _plain(text: str, **style: str) -> dict[str, Any]:
    """A TextRun, unlike a TextBlock, reads no Markdown."""
    run = {"type": "TextRun", "text": text, **style}
    return {"type": "RichTextBlock", "spacing": "Small", "inlines": [run]}


KIND = Kind("Microsoft Teams", [WEBHOOK_URL], send)
