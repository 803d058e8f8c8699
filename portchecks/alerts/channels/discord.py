import re
from urllib.parse import parse_qsl, urlencode, urlsplit

from monitoring.http import Reply, Url
from portchecks.alerts.channels import rendering
from portchecks.alerts.channels.failures import Refused
from portchecks.alerts.channels.kind import Kind, Settings, webhook_url
from portchecks.alerts.channels.message import Message
from portchecks.alerts.channels.pasting import clean_service_url, is_under
from portchecks.alerts.channels.posting import as_code_block, encode, explained, post, value_in

_CONTENT_CHARACTERS = 2000
_SUPPRESS_EMBEDS = 1 << 2
_FINAL = {
    "10003": "The Discord channel or thread does not exist.",
    "10015": "The webhook is deleted.",
    "50027": "The webhook's URL is not valid.",
    "220001": "The webhook is a forum's. Add ?thread_id= and a post's id to its URL.",
}


def send(settings: Settings, message: Message) -> str:
    links = "\n".join(rendering.link_lines(message))
    room = _CONTENT_CHARACTERS - len(links) - 10
    # Room for the character that as_code_block puts after each @.
    lines = [
        line.replace("@", "@@") for line in (rendering.headline(message), *rendering.lines(message))
    ]
    block = as_code_block(rendering.fitted(lines, room).replace("@@", "@"))
    payload = {
        "content": f"{block}\n{links}",
        "allowed_mentions": {"parse": []},
        "flags": _SUPPRESS_EMBEDS,
    }
    return str(post(_endpoint(settings["url"]), encode(payload), judge=_judge))


def _endpoint(url: str) -> str:
    parts = urlsplit(url)
    # These suffixes ask for another service's payload.
    path = re.sub("(/slack|/github)?/?$", "", parts.path)
    # Without `wait`, Discord answers 204 even if it then drops the message.
    query = dict(parse_qsl(parts.query)) | {"wait": "true"}
    return parts._replace(path=path, query=urlencode(query)).geturl()


def _judge(reply: Reply) -> None:
    if 400 <= reply.status < 500 and (cause := _FINAL.get(value_in(reply, "code"))):
        raise Refused(explained(reply, cause))


def _clean_url(text: str) -> str:
    cleaned = clean_service_url(text)
    url = Url.parse(cleaned)
    is_discords = is_under(url.host, "discord.com", "discordapp.com", "discord.gg")
    if is_discords and not re.search(r"/webhooks/\d+/[\w-]", url.target):
        raise ValueError(
            "This is a link to a channel, an invitation, or only part of a webhook's URL. That "
            "looks like https://discord.com/api/webhooks/ID/TOKEN."
        )
    return cleaned


KIND = Kind("Discord", [webhook_url(_clean_url, "For a thread, add ?thread_id= and its id.")], send)
