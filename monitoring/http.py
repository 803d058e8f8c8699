"""The one client for a customer's URL. It obeys the network policy and follows no redirect."""

import http.client
import socket
import ssl
import threading
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from monitoring.hosts import is_address, normalise_host
from monitoring.observations import Family
from monitoring.policy import NetworkPolicy
from monitoring.resolver import Name, Resolver

MAX_REPLY_BYTES = 16_384
TIMEOUT_SECONDS = 10
_PORTS = {"http": 80, "https": 443}


class NoReply(Exception):
    """Its text never holds the URL's path or query, where services put their secrets."""


class Barred(NoReply):
    pass


class Url(NamedTuple):
    is_secure: bool
    host: str
    port: int
    target: str

    @classmethod
    def parse(cls, text: str) -> "Url":
        """Raises ValueError."""
        parts = urlsplit(text)
        if parts.scheme not in _PORTS or not parts.hostname:
            raise ValueError("Enter a URL that starts with https:// or http://.")
        if parts.username is not None:
            raise ValueError("A URL cannot hold a user name or password.")
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        return cls(
            parts.scheme == "https",
            normalise_host(parts.hostname),
            parts.port or _PORTS[parts.scheme],
            quote(target, safe="%/:=&?~+!$,;'@()*[]"),
        )


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]  # With names in lower case.
    body: bytes  # Cut at MAX_REPLY_BYTES.

    def __str__(self) -> str:
        return f"HTTP {self.status} {http.client.responses.get(self.status, '')}".strip()


@dataclass(frozen=True)
class Client:
    policy: NetworkPolicy
    nameservers: tuple[str, ...] = ()
    seconds: float = TIMEOUT_SECONDS  # For all of one request, from the look-up to the last byte.

    def request(
        self, url: Url, body: bytes | None = None, headers: Mapping[str, str] | None = None
    ) -> Reply:
        """A POST if there is a body, else a GET. Raises NoReply."""
        deadline = time.monotonic() + self.seconds
        try:
            with self._connect(url, deadline) as plain, plain.dup() as handle:
                # A socket's own timeout starts again with each byte of a reply that trickles.
                cutter = threading.Timer(deadline - time.monotonic(), _cut, [handle])
                cutter.start()
                try:
                    return _exchange(plain, url, body, headers or {})
                finally:
                    cutter.cancel()
        except (OSError, http.client.HTTPException) as error:
            if time.monotonic() >= deadline:
                raise NoReply(f"{url.host} did not answer within {self.seconds:g} s.") from None
            cause = error.strerror if isinstance(error, OSError) else None
            raise NoReply(f"{url.host}: {cause or 'no valid HTTP reply'}.") from None

    def _connect(self, url: Url, deadline: float) -> socket.socket:
        """Dials the very address that was vetted, so a second look-up cannot change it."""
        allowed = [address for address in self._addresses(url.host) if self.policy.allows(address)]
        if not allowed:
            raise Barred(f"{url.host} is outside PORTCHECKS_ALLOWED_NETWORKS.")
        *first, last = allowed[:3]
        for address in first:
            with suppress(OSError):
                return socket.create_connection((address, url.port), _left(deadline) / 3)
        return socket.create_connection((last, url.port), _left(deadline))

    def _addresses(self, host: str) -> tuple[str, ...]:
        if is_address(host):
            return (host,)
        with closing(Resolver(self.nameservers)) as resolver:
            answer = resolver.wait_for(Name(host, Family.BOTH))
        if not answer.addresses:
            raise NoReply(f"{host}: {answer.problem.sentence}")
        return answer.addresses


def _exchange(
    plain: socket.socket, url: Url, body: bytes | None, headers: Mapping[str, str]
) -> Reply:
    plain.settimeout(None)
    with closing(http.client.HTTPConnection(url.host, url.port)) as connection:
        connection.default_port = _PORTS["https" if url.is_secure else "http"]
        connection.sock = (
            _tls().wrap_socket(plain, server_hostname=url.host) if url.is_secure else plain
        )
        method = "GET" if body is None else "POST"
        connection.request(method, url.target, body, {"User-Agent": "Portchecks", **headers})
        with connection.getresponse() as response:
            found = {name.lower(): value for name, value in response.getheaders()}
            return Reply(response.status, found, response.read(MAX_REPLY_BYTES))


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def _left(deadline: float) -> float:
    return max(0.01, deadline - time.monotonic())


def _cut(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
