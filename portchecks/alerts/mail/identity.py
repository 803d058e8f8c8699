from ipaddress import ip_address
from urllib.parse import urlsplit

import idna


def mail_domain(base_url: str) -> str:
    """What Portchecks calls itself in EHLO and in a Message-ID, found without a look-up."""
    host = urlsplit(base_url).hostname or "localhost"
    try:
        address = ip_address(host)
    except ValueError:
        return host.rstrip(".") if host.isascii() else idna.encode(host, uts46=True).decode()
    return f"[IPv6:{address}]" if address.version == 6 else f"[{address}]"
