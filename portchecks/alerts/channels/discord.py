from portchecks.alerts.channels import rendering
from portchecks.alerts.channels.kind import WEBHOOK_URL, Kind, Settings
from portchecks.alerts.channels.message import Message
from portchecks.alerts.channels.posting import as_code_block, encode, post

_CONTENT_CHARACTERS = 2000
_SUPPRESS_EMBEDS = 1 << 2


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
    # Without `wait`, Discord answers 204 even if it then drops the message.
    url = settings["url"]
    return post(f"{url}{'&' if '?' in url else '?'}wait=true", encode(payload))


KIND = Kind("Discord", [WEBHOOK_URL], send)
