"""The chat and the topic that a t.me link names."""

import re
from typing import NamedTuple
from urllib.parse import parse_qsl

from portchecks.alerts.channels.kind import Settings

_HOST = r"(https?://)?(www\.)?(t|telegram)\.me/"
_INVITATION = re.compile(_HOST + r"(\+|joinchat/)")
_LINK = re.compile(
    _HOST + r"(c/(?P<id>\d{1,13})|(s/)?(?P<name>\w+))(?P<numbers>(/\d+){0,2})/?(\?(?P<query>.*))?",
    re.ASCII,
)
_SUPERGROUPS = -(10**12)  # The Bot API counts their ids down from here.


class _Link(NamedTuple):
    chat: str
    topic: str = ""
    topic_or_message: str = ""  # Links to the two look alike.


def in_chat(text: str, entered: Settings) -> Settings:
    if not (link := _read(text)):
        return {}
    if link.topic:
        return {"chat": link.chat, "topic": link.topic}
    if link.topic_or_message and not entered.get("topic"):
        raise ValueError(
            f"This link leads to a topic or to a message. Enter {link.chat} as the chat and, if "
            f"it is a topic, {link.topic_or_message} as the topic."
        )
    return {"chat": link.chat}


def in_topic(text: str, entered: Settings) -> Settings:
    if not (link := _read(text)):
        return {}
    if not (topic := link.topic or link.topic_or_message):
        raise ValueError("This link leads to a chat, and names no topic.")
    # One chat has both an id and a name, so one that is entered cannot be compared.
    return {"topic": topic} if entered.get("chat") else {"chat": link.chat, "topic": topic}


def _read(text: str) -> _Link | None:
    if _INVITATION.match(text):
        raise ValueError(
            "This is an invitation, which does not name the chat. Copy the link of a message in it."
        )
    if not (link := _LINK.fullmatch(text)):
        return None
    chat = str(_SUPERGROUPS - int(link["id"])) if link["id"] else f"@{link['name']}"
    match link["numbers"].split("/")[1:], dict(parse_qsl(link["query"] or "")):
        case ([topic, _], _) | (_, {"thread": topic}):
            return _Link(chat, topic)
        case [number], _:
            return _Link(chat, topic_or_message=number)
    return _Link(chat)
