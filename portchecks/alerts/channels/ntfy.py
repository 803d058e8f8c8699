from portchecks.alerts.channels import rendering
from portchecks.alerts.channels.kind import Kind, Setting, Settings, clean_url, matching
from portchecks.alerts.channels.message import Message
from portchecks.alerts.channels.posting import encode, post

_TEXT_BYTES = 3000  # Past 4,096, ntfy turns a message into an attachment.


def send(settings: Settings, message: Message) -> str:
    """As JSON to the server's root, so that no name ever stands in a header."""
    acknowledge = {"action": "view", "label": "Acknowledge", "url": message.acknowledge_link}
    payload = {
        "topic": settings["topic"],
        "title": rendering.headline(message)[:200],
        "message": rendering.fitted(rendering.lines(message), _TEXT_BYTES),
        "priority": 3 if rendering.is_good_news(message) else 4,
        "click": message.link,
        "actions": [acknowledge] if message.acknowledge_link else [],
    }
    headers = {"Authorization": f"Bearer {settings['token']}"} if settings["token"] else {}
    return post(settings["server"], encode(payload), headers)


KIND = Kind(
    "ntfy",
    [
        Setting(
            "server", "server", clean_url, "Without the topic.", default=lambda: "https://ntfy.sh"
        ),
        Setting(
            "topic",
            "topic",
            matching(r"[\w-]{1,64}", "A topic has up to 64 letters, digits, - and _."),
            is_secret=True,
        ),
        Setting(
            "token",
            "access token",
            matching(r"\w+", "A token looks like tk_abc123."),
            "Optional.",
            is_secret=True,
            default=str,
        ),
    ],
    send,
)
