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
_ASK_AGAIN_SECONDS = 0.3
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
    unanswered: set[int]  # Query types.
    is_search: bool
    asked_again: bool = False
    records: list[Any] = field(default_factory=list)
    errors: set[int] = field(default_factory=set)

    def answer(self) -> Answer:
        found = {record.data.addr for record in self.records if hasattr(record.data, "addr")}
        addresses = tuple(sorted(found, key=lambda address: (":" in address, address)))
        if self.unanswered or self.errors - {pycares.errno.ARES_ENODATA, *_NO_SUCH_NAME}:
            if not addresses:
                return Answer((), Reason.RESOLVER_FAILED)
            has_ipv6 = ":" in addresses[0]
            failed = Reason.IPV4_LOOKUP_FAILED if has_ipv6 else Reason.IPV6_LOOKUP_FAILED
            return Answer(addresses, failed)
        if not addresses:
            missing = bool(self.errors) and self.errors <= _NO_SUCH_NAME
            return Answer((), Reason.NO_SUCH_NAME if missing else Reason.NO_ADDRESS)
        return Answer(addresses, ttl=min(MAX_TTL_SECONDS, *(r.ttl for r in self.records)))


_NO_SUCH_NAME = {pycares.errno.ARES_ENOTFOUND, pycares.errno.ARES_EBADNAME}
_TIMEOUT = pycares.errno.ARES_ETIMEOUT


class Resolver:
    """Call `ask` for each name, then `collect` now and then. For one thread.

    The machine's search domains complete `node1`, if the name servers are the machine's too. They
    complete any name only with `use_search_domains`: a wildcard in one would make any typo resolve.
    """

    def __init__(
        self,
        nameservers: tuple[str, ...] = (),
        hosts_file: Path = HOSTS_FILE,
        deadline_seconds: float = DEADLINE_SECONDS,
        use_search_domains: bool = False,
    ) -> None:
        self._nameservers = nameservers
        self._use_search_domains = use_search_domains
        self._hosts = _read_hosts(hosts_file)
        self._deadline_seconds = deadline_seconds
        self._channels: list[pycares.Channel] = []
        self._ask_again_at = 0.0
        self._lookups: dict[Name, _Lookup] = {}
        self._ready: list[tuple[Name, Answer]] = []
        # Filled by c-ares's own thread.
        self._replies: deque[tuple[Name, _Lookup, int, Any, int | None]] = deque()

    def ask(self, name: Name) -> None:
        if name.host in self._hosts:
            self._ready.append((name, in_family(self._hosts[name.host], name.family)))
            return
        is_search = "." not in name.host and (self._use_search_domains or not self._nameservers)
        self._start(name, time.monotonic() + self._deadline_seconds, is_search)

    def collect(self) -> list[tuple[Name, Answer]]:
        """The answers that arrived, or ran out of time, since the last call."""
        ready, self._ready = self._ready, []
        while self._replies:
            name, lookup, query_type, result, error = self._replies.popleft()
            is_awaited = lookup is self._lookups.get(name) and query_type in lookup.unanswered
            if not is_awaited or error == _TIMEOUT:
                continue
            lookup.unanswered.remove(query_type)
            if error is None:
                lookup.records += result.answer
            else:
                lookup.errors.add(error)
            if lookup.unanswered:
                continue
            if self._is_worth_a_search(lookup):
                self._start(name, lookup.deadline, is_search=True)
            else:
                ready.append((name, self._lookups.pop(name).answer()))
        now = time.monotonic()
        while self._lookups:
            oldest = next(iter(self._lookups))
            if self._lookups[oldest].deadline > now:
                break
            ready.append((oldest, self._lookups.pop(oldest).answer()))
        if now >= self._ask_again_at:
            self._ask_again_at = now + _ASK_AGAIN_SECONDS
            self._ask_again_patiently(now)
        return ready

    def wait_for(self, name: Name) -> Answer:
        """For a caller with one name, and time to block."""
        self.ask(name)
        while not (ready := self.collect()):
            time.sleep(0.01)
        return ready[0][1]

    def close(self) -> None:
        for channel in self._channels:
            channel.close()

    def _start(self, name: Name, deadline: float, is_search: bool) -> None:
        self._lookups[name] = _Lookup(deadline, set(_QUERY_TYPES[Family(name.family)]), is_search)
        with suppress(pycares.AresError):  # The lookup then runs out of time.
            self._send(self._channels[0] if self._channels else self._open(timeout=1), name)

    def _is_worth_a_search(self, lookup: _Lookup) -> bool:
        """Only "no such name" is. Or a wildcard would lend a real name the address family that it
        lacks, and would answer for name servers that fail.
        """
        may_search = self._use_search_domains and not lookup.is_search
        return may_search and lookup.answer().problem is Reason.NO_SUCH_NAME

    def _ask_again_patiently(self, now: float) -> None:
        """A channel that has seen quick answers gives up on a slow one after 250 ms, and then
        ignores it when it comes. A new channel has seen none, and waits its whole timeout.
        """
        asked_before = now + self._deadline_seconds - _ASK_AGAIN_SECONDS
        slow = [
            name
            for name, lookup in self._lookups.items()
            if lookup.deadline <= asked_before and not lookup.asked_again
        ]
        with suppress(pycares.AresError):
            channel = self._open(timeout=self._deadline_seconds) if slow else None
            for name in slow:
                self._lookups[name].asked_again = True
                self._send(channel, name)

    def _open(self, timeout: float) -> Any:
        channel = pycares.Channel(
            servers=self._nameservers, timeout=timeout, tries=3, socket_receive_buffer_size=1 << 20
        )
        self._channels.append(channel)
        return channel

    def _send(self, channel: Any, name: Name) -> None:
        lookup = self._lookups[name]
        send = channel.search if lookup.is_search else channel.query
        for query_type in lookup.unanswered:
            send(name.host, query_type, callback=partial(self._on_reply, name, lookup, query_type))

    def _on_reply(
        self, name: Name, lookup: _Lookup, query_type: int, result: Any, error: int | None
    ) -> None:
        self._replies.append((name, lookup, query_type, result, error))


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
