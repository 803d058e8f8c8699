"""Posts JSON, and sorts the reply by what to do about it."""

import json
from collections.abc import Container, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from django.conf import settings
from django.utils import timezone

from monitoring.http import TIMEOUT_SECONDS, Barred, Client, NoReply, Reply, Url
from portchecks.alerts.channels.failures import Refused, TryAgain

# How hosted services say that a URL, a token or a chat no longer exists.
GONE = frozenset({400, 401, 403, 404, 410})


def encode(payload: object) -> bytes:
    return json.dumps(payload, ensure_ascii=False, separators=(",", ":")).encode()


def post(
    url: str,
    body: bytes,
    headers: Mapping[str, str] | None = None,
    *,
    final: Container[int] = GONE,
    seconds: float = TIMEOUT_SECONDS,
) -> str:
    """The reply's body is never shown: it may echo the URL, or come from an inside service."""
    client = Client(settings.PORTCHECKS_ALLOWED_NETWORKS, settings.PORTCHECKS_NAMESERVERS, seconds)
    try:
        reply = client.request(
            Url.parse(url), body, {"Content-Type": "application/json", **(headers or {})}
        )
    except Barred as error:
        raise Refused(str(error)) from None
    except NoReply as error:
        raise TryAgain(str(error)) from None
    if 200 <= reply.status < 300:
        return str(reply)
    if reply.status in final:
        raise Refused(str(reply))
    is_redirect = 300 <= reply.status < 400
    advice = ". Redirects are not followed: enter the final URL." if is_redirect else ""
    raise TryAgain(f"{reply}{advice}", _asked_to_wait(reply))


def _asked_to_wait(reply: Reply) -> float:
    """Retry-After, in seconds or as a date. Discord and Telegram put it in the body."""
    header = reply.headers.get("retry-after", "")
    with suppress(ValueError):
        return float(header)
    with suppress(ValueError, TypeError):
        return (parsedate_to_datetime(header) - timezone.now()).total_seconds()
    with suppress(ValueError, TypeError, KeyError, AttributeError):
        body: Any = json.loads(reply.body)
        return float(body.get("parameters", body)["retry_after"])
    return 0


def as_code_block(text: str) -> str:
    """Inside one, chat services format nothing and notify nobody. So it must not be closable."""
    inert = text.replace("`", "'").replace("@", "@\N{ZERO WIDTH SPACE}")
    return f"```\n{inert}\n```"
