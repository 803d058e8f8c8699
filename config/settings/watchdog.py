"""Who is told about the lanes' health, and who may read it."""

from urllib.parse import urlsplit

from config.settings.environment import DATA_DIR, parsed, text
from config.settings.secret import kept_secret


def _addresses(value: str) -> list[str]:
    addresses = value.replace(",", " ").replace(";", " ").split()
    if wrong := [address for address in addresses if address.count("@") != 1]:
        raise ValueError(f"{wrong[0]!r} is not a mail address.")
    return addresses


def _http_url(url: str) -> str:
    if url and (urlsplit(url).scheme not in {"http", "https"} or not urlsplit(url).hostname):
        raise ValueError("write it as http://HOST/PATH or https://HOST/PATH.")
    return url


PORTCHECKS_OPERATOR_EMAILS = parsed("PORTCHECKS_OPERATOR_EMAILS", _addresses)
PORTCHECKS_HEARTBEAT_URL = parsed("PORTCHECKS_HEARTBEAT_URL", _http_url)
PORTCHECKS_METRICS_TOKEN = text("PORTCHECKS_METRICS_TOKEN") or kept_secret(
    DATA_DIR / "metrics_token"
)
