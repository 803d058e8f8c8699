"""Tells an outside service that all is well."""

import logging
from http.client import HTTPException
from urllib.request import ProxyHandler, Request, build_opener

from django.conf import settings

from monitoring.credentials import without_credentials
from monitoring.http import Url

logger = logging.getLogger(__name__)


def send() -> bool:
    """The URL is the operator's own, like the mail server, so the network policy does not apply."""
    try:
        if settings.PORTCHECKS_HEARTBEAT_URL:
            _fetch(settings.PORTCHECKS_HEARTBEAT_URL)
    except (OSError, ValueError, HTTPException) as error:
        logger.warning("The heartbeat was not received: %s", error)
        return False
    return True


def _fetch(address: str) -> None:
    url, request = Url.parse(address), Request(without_credentials(address))
    if url.authorization:
        request.add_unredirected_header("Authorization", url.authorization)
    # For both schemes, since a redirect may change it.
    proxies = {
        scheme: proxy.url
        for scheme in ("http", "https")
        if (proxy := settings.PORTCHECKS_PROXIES.leading_to(scheme == "https", url.host, url.port))
    }
    build_opener(ProxyHandler(proxies)).open(request, timeout=5).close()
