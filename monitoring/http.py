"""The one client for a customer's URL. It obeys the network policy and follows no redirect."""

import http.client
import socket
import ssl
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from monitoring.credentials import basic_authorization
from monitoring.hosts import endpoint, is_address, normalise_host
from monitoring.observations import Family
from monitoring.policy import NetworkPolicy
from monitoring.proxies import Proxies, Proxy
from monitoring.resolver import DEADLINE_SECONDS, Answer, Name, Resolver

MAX_REPLY_BYTES = 16_384
TIMEOUT_SECONDS = 10
_BODY_SECONDS = 5  # The status is the verdict, so the rest is not worth a long wait.
_MAX_ADDRESSES_TRIED = 3
_PORTS = {"http": 80, "https": 443}
_BY_NAME = "If the proxy needs the name, the operator can set PORTCHECKS_PROXY_BY_NAME."


class NoReply(Exception):
    """Its text never holds the URL's password, path or query, where services put their secrets."""


class Barred(NoReply):
    pass


class Unanswered(NoReply):
    """The whole request was sent, so it may have been acted on."""


class Url(NamedTuple):
    is_secure: bool
    host: str
    port: int
    target: str
    authorization: str = ""  # From `user:password@`.

    @classmethod
    def parse(cls, text: str) -> "Url":
        """Raises ValueError, whose text never holds a password."""
        try:
            parts = urlsplit(text)
            port = parts.port
        except ValueError:
            raise ValueError(
                "The URL has no valid host and port. Percent-encode any / ? # [ ] in a user name "
                "or password."
            ) from None
        if parts.scheme not in _PORTS or not parts.hostname:
            raise ValueError("Enter a URL that starts with https:// or http://.")
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        return cls(
            parts.scheme == "https",
            normalise_host(parts.hostname),
            port or _PORTS[parts.scheme],
            quote(target, safe="%/:=&?~+!$,;'@()*[]"),
            basic_authorization(text),
        )


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]  # With names in lower case.
    body: bytes  # Cut at MAX_REPLY_BYTES, or where it stopped coming.

    def __str__(self) -> str:
        return f"HTTP {self.status} {http.client.responses.get(self.status, '')}".strip()


class _FinalResponse(http.client.HTTPResponse):
    """Of the interim replies, http.client passes over only 100."""

    def begin(self) -> None:
        super().begin()
        while http.HTTPStatus.PROCESSING <= self.status < http.HTTPStatus.OK:
            self.headers = None  # type: ignore[assignment]  # Or it would not read again.
            super().begin()


@dataclass(frozen=True)
class Client:
    policy: NetworkPolicy
    nameservers: tuple[str, ...] = ()
    seconds: float = TIMEOUT_SECONDS  # For all of one request, from the look-up to the last byte.
    proxies: Proxies = field(default_factory=Proxies)
    use_search_domains: bool = False

    def request(
        self, url: Url, body: bytes | None = None, headers: Mapping[str, str] | None = None
    ) -> Reply:
        """A POST if there is a body, else a GET. Raises NoReply."""
        deadline = time.monotonic() + self.seconds
        proxy = self.proxies.leading_to(url.is_secure, url.host, url.port)
        destinations = self._destinations(url.host, proxy, deadline)
        headers = {"User-Agent": "Portchecks", **(headers or {})}
        if url.authorization:
            headers["Authorization"] = url.authorization

        if not proxy:
            with self._explained(url.host, deadline):
                plain = _dial(destinations, url.port, deadline)
        elif url.is_secure or destinations != [url.host]:
            plain = self._tunnel(proxy, destinations, url, deadline)
        else:
            # Many proxies tunnel only to port 443, so plain HTTP is forwarded where it can be.
            plain = self._dial_proxy(proxy, deadline)
            authority = endpoint(url.host, url.port).removesuffix(":80")
            url = url._replace(target=f"http://{authority}{url.target}")
            headers |= proxy.headers
        return self._exchange(plain, url, body, headers, deadline)

    def _destinations(self, host: str, proxy: Proxy | None, deadline: float) -> list[str]:
        """The very addresses that were vetted, so that a second look-up cannot change them."""
        answer = self._look_up(host, deadline, self.use_search_domains)
        allowed = [address for address in answer.addresses if self.policy.allows(address)]
        barred = Barred(f"{host} is outside PORTCHECKS_ALLOWED_NETWORKS.")
        if proxy and self.proxies.by_name:
            # The proxy may pick any of them.
            if len(allowed) < len(answer.addresses):
                raise barred
            return [host]
        if not answer.addresses:
            advice = f" {_BY_NAME}" if proxy else ""
            raise NoReply(f"{host}: {answer.problem.sentence}{advice}")
        if not allowed:
            raise barred
        return allowed[:_MAX_ADDRESSES_TRIED]

    def _look_up(self, host: str, deadline: float, use_search_domains: bool) -> Answer:
        if is_address(host):
            return Answer((host,))
        seconds = min(DEADLINE_SECONDS, _left(deadline))
        resolver = Resolver(
            self.nameservers, deadline_seconds=seconds, use_search_domains=use_search_domains
        )
        with closing(resolver):
            return resolver.wait_for(Name(host, Family.BOTH))

    def _dial_proxy(self, proxy: Proxy, deadline: float) -> socket.socket:
        """It is the operator's own, so the policy does not judge it."""
        answer = self._look_up(proxy.host, deadline, use_search_domains=True)
        if not answer.addresses:
            raise NoReply("The proxy's name cannot be looked up.")
        with self._explained("The proxy", deadline):
            return _dial(answer.addresses[:_MAX_ADDRESSES_TRIED], proxy.port, deadline)

    def _tunnel(
        self, proxy: Proxy, destinations: Sequence[str], url: Url, deadline: float
    ) -> socket.socket:
        *first, last = destinations
        for destination in first:
            with suppress(NoReply):
                share = time.monotonic() + _left(deadline) / _MAX_ADDRESSES_TRIED
                return self._tunnel_to(proxy, destination, url, share)
        return self._tunnel_to(proxy, last, url, deadline)

    def _tunnel_to(
        self, proxy: Proxy, destination: str, url: Url, deadline: float
    ) -> socket.socket:
        with (
            self._dial_proxy(proxy, deadline) as plain,
            self._explained("The proxy", deadline),
            _cut_after(_left(deadline), plain),
        ):
            reply = _ask_for_tunnel(plain, proxy, endpoint(destination, url.port))
            if 200 <= reply.status < 300:
                return plain.dup()
        may_want_name = reply.status == http.HTTPStatus.FORBIDDEN and destination != url.host
        advice = f" {_BY_NAME}" if may_want_name else ""
        raise NoReply(f"The proxy opened no tunnel to {url.host}: {reply}.{advice}")

    def _exchange(
        self,
        plain: socket.socket,
        url: Url,
        body: bytes | None,
        headers: Mapping[str, str],
        deadline: float,
    ) -> Reply:
        connection = http.client.HTTPConnection(url.host, url.port)
        connection.response_class = _FinalResponse
        connection.default_port = _PORTS["https" if url.is_secure else "http"]
        with plain, plain.dup() as handle, closing(connection), _cut_after(_left(deadline), handle):
            with self._explained(url.host, deadline):
                connection.sock = (
                    _tls().wrap_socket(plain, server_hostname=url.host) if url.is_secure else plain
                )
                connection.request("GET" if body is None else "POST", url.target, body, headers)
            with self._explained(url.host, deadline, Unanswered):
                response = connection.getresponse()
            with response, _cut_after(_BODY_SECONDS, handle):
                found = {name.lower(): value for name, value in response.getheaders()}
                return Reply(response.status, found, _what_comes(response))

    @contextmanager
    def _explained(
        self, who: str, deadline: float, failure: type[NoReply] = NoReply
    ) -> Iterator[None]:
        try:
            yield
        except (OSError, http.client.HTTPException) as error:
            if time.monotonic() >= deadline:
                raise failure(f"{who} did not answer within {self.seconds:g} s.") from None
            cause = error.strerror if isinstance(error, OSError) else None
            raise failure(f"{who}: {cause or 'no valid HTTP reply'}.") from None


def _dial(addresses: Sequence[str], port: int, deadline: float) -> socket.socket:
    *first, last = addresses
    for address in first:
        with suppress(OSError):
            return _connect(address, port, _left(deadline) / _MAX_ADDRESSES_TRIED)
    return _connect(last, port, _left(deadline))


def _connect(address: str, port: int, seconds: float) -> socket.socket:
    plain = socket.create_connection((address, port), seconds)
    plain.settimeout(None)
    return plain


def _ask_for_tunnel(plain: socket.socket, proxy: Proxy, authority: str) -> Reply:
    """http.client's own tunnel dials by itself, and does not tell the proxy's status."""
    headers = {"Host": authority, "User-Agent": "Portchecks", **proxy.headers}
    lines = [f"CONNECT {authority} HTTP/1.1", *(f"{k}: {v}" for k, v in headers.items()), "", ""]
    plain.sendall("\r\n".join(lines).encode())
    with http.client.HTTPResponse(plain, method="CONNECT") as response:
        response.begin()
        return Reply(response.status, {}, b"")


def _what_comes(response: http.client.HTTPResponse) -> bytes:
    body = b""
    # A body that breaks off does not take back the status.
    with suppress(OSError, ValueError, http.client.HTTPException):
        while len(body) < MAX_REPLY_BYTES and (part := response.read1(MAX_REPLY_BYTES)):
            body += part
    return body[:MAX_REPLY_BYTES]


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def _left(deadline: float) -> float:
    return max(0.01, deadline - time.monotonic())


@contextmanager
def _cut_after(seconds: float, connection: socket.socket) -> Iterator[None]:
    """A socket's own timeout starts again with each byte of a reply that trickles."""
    cutter = threading.Timer(seconds, _cut, [connection])
    cutter.start()
    try:
        yield
    finally:
        cutter.cancel()


def _cut(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
