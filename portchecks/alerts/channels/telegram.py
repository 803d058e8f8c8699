from portchecks.alerts.channels import rendering
from portchecks.alerts.channels.kind import Kind, Setting, Settings, clean_url, matching
from portchecks.alerts.channels.message import Message
from portchecks.alerts.channels.posting import encode, post

_TEXT_CHARACTERS = 4096


def send(settings: Settings, message: Message) -> str:
    links = "\n".join(rendering.link_lines(message))
    lines = [rendering.headline(message), *rendering.lines(message)]
    text = rendering.fitted(lines, _TEXT_CHARACTERS - len(links) - 1)
    payload = {
        "chat_id": settings["chat"],
        "text": f"{text}\n{links}",
        # In plain text Telegram would still find @names. It counts in UTF-16 units.
        "entities": [{"type": "pre", "offset": 0, "length": len(text.encode("utf-16-le")) // 2}],
        "link_preview_options": {"is_disabled": True},
    }
    url = f"{settings['server'].rstrip('/')}/bot{settings['token']}/sendMessage"
    return post(url, encode(payload))


KIND = Kind(
    "Telegram",
    [
        Setting(
            "token",
            "bot token",
            matching(r"\d+:[\w-]+", "A token looks like 123456:ABC-def."),
            "From @BotFather.",
            is_secret=True,
        ),
        Setting("chat", "chat", matching(r"-?\d+|@\w+", "Enter a number, or @channel."), "Its id."),
        Setting(
            "server",
            "server",
            clean_url,
            "Only for a Bot API server of your own.",
            default=lambda: "https://api.telegram.org",
        ),
    ],
    send,
)
