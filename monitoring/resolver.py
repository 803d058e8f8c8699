"""Names to addresses, without blocking: the hosts file first, then DNS through c-ares."""

import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from ipaddress import ip_address
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import pycares

from monitoring.observations import Family, Reason

DEADLINE_SECONDS = 6.0
MAX_TTL_SECONDS = 3600
HOSTS_FILE = Path("/etc/hosts")

_QUERY_TYPES = {
    Family.BOTH: (pycares.QUERY_TYPE_A, pycares.QUERY_TYPE_AAAA),
    Family.IPV4: (pycares.QUERY_TYPE_A,),
    Family.IPV6: (pycares.QUERY_TYPE_AAAA,),
}


class Name(NamedTuple):
    host: str
    family: str


class Answer(NamedTuple):
    """`problem` may stand beside addresses, when only one of the two queries failed."""

    addresses: tuple[str, ...]
    problem: Reason = Reason.NONE
    ttl: int = 0


def parse_nameservers(text: str) -> tuple[str, ...]:
    """Read a comma-separated list of `IP[:PORT]`."""
    return tuple(_parse_nameserver(entry) for entry in text.replace(",", " ").split())


def _parse_nameserver(entry: str) -> str:
    bare_ipv6 = entry.count(":") > 1 and "[" not in entry
    try:
        parts = urlsplit(f"//[{entry}]" if bare_ipv6 else f"//{entry}")
        address, port = ip_address(parts.hostname or ""), parts.port or 53
    except ValueError:
        raise ValueError(f"{entry!r} is not an IP address with an optional port.") from None
    return f"[{address}]:{port}" if address.version == 6 else f"{address}:{port}"


def in_family(addresses: list[str], family: str) -> Answer:
    wanted = [
        a for a in addresses if family == Family.BOTH or (":" in a) == (family == Family.IPV6)
    ]
    return Answer(tuple(wanted), Reason.NONE if wanted else Reason.NO_ADDRESS)


@dataclass
class _Lookup:
    deadline: float
    unanswered: int
    records: list[Any] = field(default_factory=list)
    errors: set[int] = field(default_factory=set)

    def answer(self) -> Answer:
        found = {record.data.addr for record in self.records if hasattr(record.data, "addr")}
        addresses = tuple(sorted(found, key=lambda address: (":" in address, address)))
        if self.unanswered or self.errors - {pycares.errno.ARES_ENODATA, *_NO_SUCH_NAME}:
            return Answer(addresses, Reason.RESOLVER_FAILED)
        if not addresses:
            missing = bool(self.errors) and self.errors <= _NO_SUCH_NAME
            return Answer((), Reason.NO_SUCH_NAME if missing else Reason.NO_ADDRESS)
        return Answer(addresses, ttl=min(MAX_TTL_SECONDS, *(r.ttl for r in self.records)))


_NO_SUCH_NAME = {pycares.errno.ARES_ENOTFOUND, pycares.errno.ARES_EBADNAME}


class Resolver:
    """Call `ask` for each name, then `collect` now and then. For one thread."""

    def __init__(
        self,
        nameservers: tuple[str, ...] = (),
        hosts_file: Path = HOSTS_FILE,
        deadline_seconds: float = DEADLINE_SECONDS,
    ) -> None:
        self._nameservers = nameservers
        self._hosts = _read_hosts(hosts_file)
        self._deadline_seconds = deadline_seconds
        self._channel: pycares.Channel | None = None
        self._lookups: dict[Name, _Lookup] = {}
        self._ready: list[tuple[Name, Answer]] = []
        # Filled by c-ares's own thread.
        self._replies: deque[tuple[Name, Any, int | None]] = deque()

    def ask(self, name: Name) -> None:
        if name.host in self._hosts:
            self._ready.append((name, in_family(self._hosts[name.host], name.family)))
            return
        try:
            channel = self._open_channel()
        except pycares.AresError:
            self._ready.append((name, Answer((), Reason.RESOLVER_FAILED)))
            return
        # Search domains apply to `node1` only: a wildcard in one would make any typo resolve.
        send = channel.query if "." in name.host or self._nameservers else channel.search
        query_types = _QUERY_TYPES[Family(name.family)]
        self._lookups[name] = _Lookup(time.monotonic() + self._deadline_seconds, len(query_types))
        for query_type in query_types:
            send(name.host, query_type, callback=partial(self._on_reply, name))

    def collect(self) -> list[tuple[Name, Answer]]:
        """The answers that arrived, or ran out of time, since the last call."""
        ready, self._ready = self._ready, []
        while self._replies:
            name, result, error = self._replies.popleft()
            if lookup := self._lookups.get(name):
                lookup.unanswered -= 1
                if error is None:
                    lookup.records += result.answer
                else:
                    lookup.errors.add(error)
                if not lookup.unanswered:
                    ready.append((name, self._lookups.pop(name).answer()))
        now = time.monotonic()
        while self._lookups:
            oldest = next(iter(self._lookups))
            if self._lookups[oldest].deadline > now:
                break
            ready.append((oldest, self._lookups.pop(oldest).answer()))
        return ready

    def close(self) -> None:
        if self._channel:
            self._channel.close()

    def _open_channel(self) -> pycares.Channel:
        # c-ares retries after as little as 250 ms, doubling each time: six tries outlast our
        # own deadline.
        self._channel = self._channel or pycares.Channel(
            servers=self._nameservers, timeout=1, tries=6, socket_receive_buffer_size=1 << 20
        )
        return self._channel

    def _on_reply(self, name: Name, result: Any, error: int | None) -> None:
        self._replies.append((name, result, error))


def _read_hosts(path: Path) -> dict[str, list[str]]:
    hosts: dict[str, list[str]] = {}
    text = path.read_text(errors="replace") if path.exists() else ""
    for line in text.lower().splitlines():
        # A comment, a blank line or a malformed address says nothing.
        with suppress(ValueError):
            written, *names = line.partition("#")[0].split()
            address = str(ip_address(written.partition("%")[0]))
            for name in names:
                if address not in hosts.setdefault(name.rstrip("."), []):
                    hosts[name.rstrip(".")].append(address)
    return hosts
