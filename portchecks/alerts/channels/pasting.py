"""Settings as people paste them. A refusal is a ValueError that never repeats the text."""

import re
import unicodedata
from collections.abc import Callable

from django.conf import settings

from monitoring.hosts import is_address
from monitoring.http import Url

_PAIRS = {"<>", '""', "''", "``", "“”", "\u2018\u2019", "«»", "()"}
_MARKDOWN_LINK = re.compile(r"\[[^\]]*\]\((?P<url>\S+)\)")
_SLACK_LINK = re.compile(r"<(?P<url>(https?|mailto):[^|]+)\|[^>]*>")
# A name with a dot and no port. Anything else may well not speak TLS, so its scheme is asked for.
_BARE_NAME = re.compile(r"([^/@]+@)?([\w-]+\.)+[^\W\d][\w-]*(/.*)?")
# It also finds a password that makes the URL invalid, and one in a URL without a scheme.
_CREDENTIALS = re.compile(
    r"(?<=://)([^/?#]+|[^/?#:\[]*:(?!\d+/).*)(?=@)|^(?!.*(://|mailto:))[^/?#:]*:.*(?=@)", re.DOTALL
)


def unwrap(text: str) -> str:
    """Without the spaces, invisible characters, quotes and link markup that came along."""
    text = "".join(char for char in text if unicodedata.category(char) != "Cf").strip()
    if link := _MARKDOWN_LINK.fullmatch(text) or _SLACK_LINK.fullmatch(text):
        text = link["url"]
    while len(text) > 1 and text[0] + text[-1] in _PAIRS:
        text = text[1:-1].strip()
    return text


def hide_credentials(text: str, mask: str) -> str:
    return _CREDENTIALS.sub(mask, text)


def matching(pattern: str, hint: str) -> Callable[[str], str]:
    def clean(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(hint)
        return text

    return clean


def with_scheme(text: str) -> str:
    return f"https://{text}" if _BARE_NAME.fullmatch(text) else text


def clean_url(text: str) -> str:
    if re.search(r"[\x00-\x1f\x7f]", text):
        raise ValueError("The URL holds a line break or another control character.")
    url = with_scheme(text)
    host = Url.parse(url).host
    if is_address(host) and not settings.PORTCHECKS_ALLOWED_NETWORKS.allows(host):
        raise ValueError(f"{host} is outside PORTCHECKS_ALLOWED_NETWORKS.")
    return url


def clean_service_url(text: str) -> str:
    """One that a service made, and so has neither spaces nor HTML's escapes."""
    url = clean_url(text.replace("&amp;", "&"))
    if "%20" in Url.parse(url).target:
        raise ValueError("The URL holds a space. Copy it again, in one piece.")
    return url


def clean_server(text: str) -> str:
    """It is shown, and paths are added to it, so it can hold no query."""
    url = clean_service_url(text)
    if "?" in url or "#" in url or "@" in Url.parse(url).target:
        raise ValueError(
            "A server's address has no ? or #, and no @ in its path. Percent-encode any / ? # in "
            "a user name or password."
        )
    return url.rstrip("/")


def is_under(host: str, *domains: str) -> bool:
    return any(f".{host}".endswith(f".{domain}") for domain in domains)
