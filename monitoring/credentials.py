"""The `user:password@` of a URL."""

from base64 import b64encode
from urllib.parse import unquote_to_bytes, urlsplit


def basic_authorization(url: str) -> str:
    """The header's value. Empty if the URL names nobody."""
    parts = urlsplit(url)
    if not (parts.username or parts.password):
        return ""
    pair = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
    return f"Basic {b64encode(pair).decode()}"


def without_credentials(url: str) -> str:
    credentials, at, _ = urlsplit(url).netloc.rpartition("@")
    return url.replace(credentials + at, "", 1)
