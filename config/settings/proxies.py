"""The HTTP proxy that channels and the heartbeat go through."""

import logging

from config.settings.environment import flag, parsed, text
from monitoring.proxies import Proxies, Proxy, parse_exceptions, parse_proxy


def _spelling(name: str) -> str:
    """As in curl and Python, lower case wins."""
    return name.lower() if text(name.lower()) else name


def _proxy(name: str) -> Proxy | None:
    """Other programs share the variable, so a value meant for them must not stop all probing."""
    try:
        return parse_proxy(text(name))
    except ValueError as error:
        logging.getLogger(__name__).warning("%s is ignored: %s", name, error)
        return None


PORTCHECKS_PROXIES = Proxies(
    http=_proxy(_spelling("HTTP_PROXY")),
    https=_proxy(_spelling("HTTPS_PROXY")),
    exceptions=parsed(_spelling("NO_PROXY"), parse_exceptions),
    by_name=flag("PORTCHECKS_PROXY_BY_NAME"),
)
