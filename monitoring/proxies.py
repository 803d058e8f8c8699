"""Which HTTP proxy, if any, leads to a host. Probes never use one."""

from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

from monitoring.credentials import basic_authorization
from monitoring.hosts import endpoint, normalise_host


@dataclass(frozen=True)
class Proxy:
    host: str
    port: int
    url: str = field(repr=False)  # It may hold a password.

    @property
    def headers(self) -> dict[str, str]:
        authorization = basic_authorization(self.url)
        return {"Proxy-Authorization": authorization} if authorization else {}


@dataclass(frozen=True)
class Proxies:
    http: Proxy | None = None
    https: Proxy | None = None
    exceptions: tuple[str, ...] = ()
    # The proxy is given the host's name, and not the address that the policy has judged.
    by_name: bool = False

    def leading_to(self, is_secure: bool, host: str, port: int) -> Proxy | None:
        if any(_covers(entry, host, port) for entry in self.exceptions):
            return None
        return self.https if is_secure else self.http


def parse_proxy(text: str) -> Proxy | None:
    """Raises ValueError, whose text never repeats the value."""
    if not text:
        return None
    url = text if "://" in text else f"http://{text}"
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme == "http" and "@" not in parts.path + parts.query + parts.fragment:
            return Proxy(normalise_host(parts.hostname or ""), parts.port or 80, url)
    raise ValueError(
        "write it as http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, and percent-encode any "
        "/ ? # [ ] in the user and password. SOCKS, and TLS to the proxy itself, are not supported."
    )


def parse_exceptions(text: str) -> tuple[str, ...]:
    """Read NO_PROXY. Other programs share it, so an entry that means nothing here is let be."""
    return tuple(text.lower().replace(",", " ").split())


def _covers(entry: str, host: str, port: int) -> bool:
    if entry == "*":
        return True
    with suppress(ValueError):
        network = ip_network(entry.strip("[]"), strict=False)
        return ip_address(host) in network
    domain = entry.removeprefix("*").strip(".")
    return any(f".{name}".endswith(f".{domain}") for name in (host, endpoint(host, port)))
