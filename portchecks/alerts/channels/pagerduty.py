"""Events API v2. One message of alerts is one PagerDuty alert, which lasts until they all end."""

import time
import uuid
from dataclasses import replace
from typing import Any

from monitoring.http import TIMEOUT_SECONDS
from portchecks.alerts.channels import rendering
from portchecks.alerts.channels.failures import TryAgain
from portchecks.alerts.channels.kind import Kind, Setting, Settings, clean_url, matching
from portchecks.alerts.channels.message import Message
from portchecks.alerts.channels.posting import encode, post
from portchecks.alerts.models import Delivery

Event = Delivery.Event
_SUMMARY_CHARACTERS = 1024
_DETAILS_BYTES = 100_000  # An event has at most 512 KB.


def send(settings: Settings, message: Message) -> str:
    """Each event is idempotent, so after a failure they are all sent again."""
    deadline, answer = time.monotonic() + 2 * TIMEOUT_SECONDS, "Nothing to send"
    for thread, event in _events(message):
        if (left := deadline - time.monotonic()) <= 0:
            raise TryAgain("PagerDuty took too long for all the events.")
        body = {"routing_key": settings["key"], "dedup_key": f"portchecks-{thread.hex}", **event}
        url = f"{settings['server'].rstrip('/')}/v2/enqueue"
        answer = post(url, encode(body), seconds=min(left, TIMEOUT_SECONDS))
    return answer


def _events(message: Message) -> list[tuple[uuid.UUID, dict[str, Any]]]:
    def threads(event: str) -> list[uuid.UUID]:
        return list(dict.fromkeys(item.thread for item in message.items if item.event == event))

    if not message.items:
        return [(message.id, _trigger(message)), (message.id, {"event_action": "resolve"})]
    alerts = replace(message, items=[item for item in message.items if item.event == Event.OPENED])
    ended = [thread for thread in threads(Event.RESOLVED) if thread not in message.open_threads]
    return [
        *((thread, _trigger(alerts)) for thread in threads(Event.OPENED)),
        *((thread, {"event_action": "acknowledge"}) for thread in threads(Event.ACKNOWLEDGED)),
        *((thread, {"event_action": "resolve"}) for thread in ended),
    ]


def _trigger(message: Message) -> dict[str, Any]:
    return {
        "event_action": "trigger",
        "client": "Portchecks",
        "client_url": message.link,
        "payload": {
            "summary": rendering.headline(message)[:_SUMMARY_CHARACTERS],
            "source": message.items[0].incident.host if message.items else "Portchecks",
            "severity": "critical" if message.items else "info",
            "custom_details": {
                "details": rendering.fitted(rendering.lines(message), _DETAILS_BYTES)
            },
        },
    }


KIND = Kind(
    "PagerDuty",
    [
        Setting(
            "key",
            "integration key",
            matching(r"\w{32}", "An integration key has 32 characters."),
            "Of an Events API v2 integration.",
            is_secret=True,
        ),
        Setting(
            "server",
            "server",
            clean_url,
            "For the EU region, https://events.eu.pagerduty.com.",
            default=lambda: "https://events.pagerduty.com",
        ),
    ],
    send,
    keeps_state=True,
)
