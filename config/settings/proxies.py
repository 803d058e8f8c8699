"""The HTTP proxy that channels and the heartbeat go through."""

from config.settings.environment import flag, parsed, text
from monitoring.proxies import Proxies, parse_exceptions, parse_proxy


def _spelling(name: str) -> str:
    """As in curl and Python, lower case wins."""
    return name.lower() if text(name.lower()) else name


PORTCHECKS_PROXIES = Proxies(
    http=parsed(_spelling("HTTP_PROXY"), parse_proxy),
    https=parsed(_spelling("HTTPS_PROXY"), parse_proxy),
    exceptions=parsed(_spelling("NO_PROXY"), parse_exceptions),
    by_name=flag("PORTCHECKS_PROXY_BY_NAME"),
)
