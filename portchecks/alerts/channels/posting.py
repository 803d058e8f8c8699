"""Posts JSON, and sorts the reply by what to do about it."""

import json
import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from django.conf import settings
from django.utils import timezone

from monitoring.http import Client, NoReply, Reply, Unanswered, Url
from portchecks.alerts.channels.failures import TryAgain

# Giving up on a slow service would send the message twice.
REQUEST_SECONDS = 30
# A gateway passed the request on, and got no answer. 520 and 524 are Cloudflare's words for it.
_LOST_BY_A_GATEWAY = frozenset({502, 504, 520, 524})
_WEB_PAGE = re.compile(rb"\s*<(!doctype html|html)", re.IGNORECASE)


def encode(payload: object) -> bytes:
    return json.dumps(payload, ensure_ascii=False, separators=(",", ":")).encode()


def post(
    url: str,
    body: bytes,
    headers: Mapping[str, str] | None = None,
    *,
    judge: Callable[[Reply], None],
    seconds: float = REQUEST_SECONDS,
    may_be_a_page: bool = False,
) -> Reply:
    """`judge` raises a failure for a reply that it knows. Any other failure is worth a retry,
    since a status alone may come from a proxy in front of the service.

    The reply's body is never shown: it may echo the URL, or come from an inside service.
    """
    client = Client(
        settings.PORTCHECKS_ALLOWED_NETWORKS,
        settings.PORTCHECKS_NAMESERVERS,
        seconds,
        settings.PORTCHECKS_PROXIES,
        settings.PORTCHECKS_USE_SEARCH_DOMAINS,
    )
    try:
        reply = client.request(
            Url.parse(url), body, {"Content-Type": "application/json", **(headers or {})}
        )
    except NoReply as error:  # Even a barred address may be one passing answer of a name server.
        raise TryAgain(str(error), may_have_arrived=isinstance(error, Unanswered)) from None
    judge(reply)
    if 300 <= reply.status < 400:
        raise try_again(reply, "Redirects are not followed: enter the final URL.")
    if not 200 <= reply.status < 300:
        raise try_again(reply)
    if _WEB_PAGE.match(reply.body) and not may_be_a_page:
        raise try_again(reply, "But a web page answered, and not the service. Check the URL.")
    return reply


def explained(reply: Reply, cause: str) -> str:
    return f"{reply}. {cause}" if cause else str(reply)


def try_again(reply: Reply, cause: str = "") -> TryAgain:
    has_no_verdict = reply.status < 200 or reply.status in _LOST_BY_A_GATEWAY
    seconds = _asked_to_wait(reply)
    return TryAgain(
        explained(reply, cause),
        seconds if 0 < seconds < math.inf else 0,
        may_have_arrived=has_no_verdict,
    )


def value_in(reply: Reply, *keys: str) -> str:
    """What a JSON body holds under these keys, as text. Empty if it holds nothing there."""
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        value: Any = json.loads(reply.body)
        for key in keys:
            value = value[key]
        return str(value)
    return ""


def _asked_to_wait(reply: Reply) -> float:
    """Retry-After, in seconds or as a date. Discord and Telegram put it in the body."""
    header = reply.headers.get("retry-after", "")
    with suppress(ValueError):
        return float(header)
    with suppress(ValueError, TypeError, OverflowError):
        return (parsedate_to_datetime(header) - timezone.now()).total_seconds()
    with suppress(ValueError):
        return float(value_in(reply, "retry_after") or value_in(reply, "parameters", "retry_after"))
    return 0


def as_code_block(text: str) -> str:
    """Inside one, chat services format nothing and notify nobody. So it must not be closable."""
    inert = text.replace("`", "'").replace("@", "@\N{ZERO WIDTH SPACE}")
    return f"```\n{inert}\n```"
