import re
from functools import partial
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl

from monitoring.http import Reply
from portchecks.alerts.channels import rendering, telegram_links
from portchecks.alerts.channels.failures import Moved, Refused
from portchecks.alerts.channels.kind import Kind, Setting, Settings
from portchecks.alerts.channels.message import Message
from portchecks.alerts.channels.pasting import clean_server, matching
from portchecks.alerts.channels.posting import encode, explained, post, try_again, value_in

_TEXT_CHARACTERS = 4096
_GENERAL_TOPIC = "1"  # Links show it, but the Bot API reaches it only when no topic is named.
# By a part of the error's description.
_FINAL = {
    "unauthorized": "The bot token is wrong, or has been revoked.",
    "chat not found": "The chat does not exist, or the bot is not in it.",
    "thread not found": "The topic does not exist.",
    "topic_deleted": "The topic is deleted.",
    "bot was blocked": "The user has blocked the bot.",
    "bot was kicked": "The bot has been removed from the chat.",
    "bot is not a member": "The bot is not a member of the chat.",
    "can't initiate conversation": "The user has to write to the bot first.",
    "messages to bots": "The chat is a bot. Enter a person's, a group's or a channel's id.",
    "user is deactivated": "The user's account is deleted.",
    "chat was deleted": "The chat is deleted.",
}
_PASSING = {
    "topic_closed": "The topic is closed.",
    "rights": "The bot may not write in the chat.",
    "chat_write_forbidden": "The bot may not write in the chat.",
}
_API_URL = re.compile(r"(?P<server>.+)/bot(?P<token>\d+:[\w-]+)(/[\w/]*)?(\?(?P<query>.*))?")


def send(settings: Settings, message: Message) -> str:
    links = "\n".join(rendering.link_lines(message))
    lines = [rendering.headline(message), *rendering.lines(message)]
    text = rendering.fitted(lines, _TEXT_CHARACTERS - len(links) - 1)
    payload: dict[str, Any] = {
        "chat_id": settings["chat"],
        "text": f"{text}\n{links}",
        # In plain text Telegram would still find @names. It counts in UTF-16 units.
        "entities": [{"type": "pre", "offset": 0, "length": len(text.encode("utf-16-le")) // 2}],
        "link_preview_options": {"is_disabled": True},
    }
    if (topic := settings.get("topic")) and topic != _GENERAL_TOPIC:
        payload["message_thread_id"] = int(topic)
    url = f"{settings['server'].rstrip('/')}/bot{settings['token']}/sendMessage"
    return str(post(url, encode(payload), judge=partial(_judge, settings)))


def _judge(settings: Settings, reply: Reply) -> None:
    is_about_us = reply.status in (
        HTTPStatus.BAD_REQUEST,
        HTTPStatus.UNAUTHORIZED,
        HTTPStatus.FORBIDDEN,
    )
    if not is_about_us or value_in(reply, "error_code") != str(reply.status):
        return
    chat = value_in(reply, "parameters", "migrate_to_chat_id")
    if re.fullmatch("-?[0-9]{1,20}", chat) and chat != settings["chat"]:
        raise Moved(f"The group has become the supergroup {chat}.", {**settings, "chat": chat})
    description = value_in(reply, "description").lower()
    for words, cause in _FINAL.items():
        if words in description:
            raise Refused(explained(reply, cause))
    for words, cause in _PASSING.items():
        if words in description:
            raise try_again(reply, cause)


def _in_api_url(text: str, entered: Settings) -> Settings:
    if not (url := _API_URL.fullmatch(text)):
        return {}
    query = dict(parse_qsl(url["query"] or ""))
    found = {
        "server": clean_server(url["server"]),
        "token": url["token"],
        "chat": query.get("chat_id", ""),
        "topic": query.get("message_thread_id", ""),
    }
    return {name: value for name, value in found.items() if value}


def _clean_token(text: str) -> str:
    return matching(r"\d+:[\w-]+", "A token looks like 123456:ABC-def.")(text.removeprefix("bot"))


def _clean_chat(text: str) -> str:
    hint = "Enter the chat's id, such as -1001234567890, or a public chat's @name."
    return matching(r"-?\d+|@\w+", hint)(re.sub("^[\N{MINUS SIGN}\N{EN DASH}]", "-", text))


KIND = Kind(
    "Telegram",
    [
        Setting(
            "token",
            "bot token",
            _clean_token,
            "From @BotFather.",
            is_secret=True,
            is_credential=True,
            take_apart=_in_api_url,
        ),
        Setting(
            "chat",
            "chat",
            _clean_chat,
            "Its id, its @name, or a link to it.",
            take_apart=telegram_links.in_chat,
        ),
        Setting(
            "topic",
            "topic",
            matching(r"[1-9]\d{0,9}", "Enter the topic's number, or a link to it."),
            "Optional. In a group with topics, its number or a link to it.",
            is_optional=True,
            take_apart=telegram_links.in_topic,
        ),
        Setting(
            "server",
            "server",
            clean_server,
            "Only for a Bot API server of your own.",
            default=lambda: "https://api.telegram.org",
            take_apart=_in_api_url,
        ),
    ],
    send,
)
