import re
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError

from monitoring.http import Reply, Url
from portchecks.alerts.channels import rendering
from portchecks.alerts.channels.failures import Refused
from portchecks.alerts.channels.kind import Kind, Setting, Settings
from portchecks.alerts.channels.message import Message
from portchecks.alerts.channels.pasting import clean_server, matching
from portchecks.alerts.channels.posting import encode, explained, post, value_in

_PUBLIC_HOST = "ntfy.sh"
# Past this, a message becomes an attachment. Older servers hold the whole request to it.
_MAX_BYTES = 4096
_TEXT_BYTES = (3000, 2000, 1000)
_FINAL = {
    "40009": "The topic is not valid.",
    "40010": "The server does not allow a topic of this name.",
    "40101": "The server does not accept the access token, or the user name and password.",
    "40301": "Publishing to this topic needs an access token, or a user, that is allowed to.",
}
_TOPIC_URL = re.compile(
    r"(?P<server>(\w+://)?[^/]+(/[^/]+)*?)/(?P<topic>[\w-]+)"
    r"(/(json|sse|raw|ws|publish|send|trigger))?/?"
)


def send(settings: Settings, message: Message) -> str:
    """As JSON to the server's root, so that no name ever stands in a header."""
    for text_bytes in _TEXT_BYTES:
        body = _payload(settings["topic"], message, text_bytes)
        if len(body) <= _MAX_BYTES:
            break
    headers = {"Authorization": f"Bearer {settings['token']}"} if settings["token"] else {}
    reply = post(settings["server"], body, headers, judge=_judge)
    if value_in(reply, "topic") not in ("", settings["topic"]):
        return explained(reply, "But it went to the topic in the server's address. Take that out.")
    return str(reply)


def _payload(topic: str, message: Message, text_bytes: int) -> bytes:
    acknowledge = {"action": "view", "label": "Acknowledge", "url": message.acknowledge_link}
    return encode(
        {
            "topic": topic,
            "title": rendering.headline(message)[:200],
            "message": rendering.fitted(rendering.lines(message), text_bytes),
            "priority": 3 if rendering.is_good_news(message) else 4,
            "click": message.link,
            "actions": [acknowledge] if message.acknowledge_link else [],
        }
    )


def _judge(reply: Reply) -> None:
    if reply.status >= 400 and (cause := _FINAL.get(value_in(reply, "code"))):
        raise Refused(explained(reply, cause))


def _in_topic(text: str, entered: Settings) -> Settings:
    # ntfy:// is what the phone apps open.
    url = _TOPIC_URL.fullmatch(re.sub("^ntfy://", "https://", text))
    return {"server": clean_server(url["server"]), "topic": url["topic"]} if url else {}


def _in_server(text: str, entered: Settings) -> Settings:
    """Beside another topic, a path is where a reverse proxy serves ntfy."""
    found = _in_topic(text, entered)
    if not found or entered.get("topic", found["topic"]) in (found["topic"], text):
        return found
    return found if urlsplit(found["server"]).hostname == _PUBLIC_HOST else {}


def _clean_token(text: str) -> str:
    return matching(r"\w+", "A token looks like tk_abc123.")(text.removeprefix("Bearer "))


def _check(settings: Settings) -> None:
    if settings["token"] and Url.parse(settings["server"]).authorization:
        both = "Use either an access token, or a user name and password in the server's address."
        raise ValidationError({"token": both})


KIND = Kind(
    "ntfy",
    [
        Setting(
            "server",
            "server",
            clean_server,
            "Leave it empty for ntfy.sh. It may hold user:password@.",
            default=lambda: f"https://{_PUBLIC_HOST}",
            take_apart=_in_server,
        ),
        Setting(
            "topic",
            "topic",
            matching(r"[\w-]{1,64}", "A topic has up to 64 letters, digits, - and _."),
            "Its name, or its whole URL.",
            is_secret=True,
            take_apart=_in_topic,
        ),
        Setting(
            "token",
            "access token",
            _clean_token,
            "Optional.",
            is_secret=True,
            is_optional=True,
            is_credential=True,
        ),
    ],
    send,
    check=_check,
)
