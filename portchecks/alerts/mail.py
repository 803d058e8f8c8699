"""How Portchecks names itself in mail, and the backend for when it has no mail server."""

import logging
import secrets
from collections.abc import Sequence
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import idna
from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends.base import BaseEmailBackend
from django.utils import timezone

logger = logging.getLogger(__name__)


def mail_domain(base_url: str) -> str:
    """What Portchecks calls itself in EHLO and in a Message-ID, found without a look-up."""
    host = urlsplit(base_url).hostname or "localhost"
    try:
        address = ip_address(host)
    except ValueError:
        return host.rstrip(".") if host.isascii() else idna.encode(host, uts46=True).decode()
    return f"[IPv6:{address}]" if address.version == 6 else f"[{address}]"


class EmailBackend(BaseEmailBackend):
    """A file for each mail. Django's own file backend writes one for each connection."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.written: list[Path] = []

    def send_messages(self, email_messages: Sequence[EmailMessage]) -> int:
        folder = Path(settings.EMAIL_FILE_PATH)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # Password resets land here too.
        for message in email_messages:
            path = folder / f"{timezone.now():%Y%m%d-%H%M%S-%f}-{secrets.token_hex(2)}.eml"
            path.write_bytes(message.message().as_bytes())
            self.written.append(path)
            logger.info("EMAIL_URL is not set, so mail to %s is in %s", ", ".join(message.to), path)
        return len(email_messages)
