"""Which addresses Portchecks may contact.

A policy is compiled to sorted boundaries, so that judging an address is one binary search.
"""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from ipaddress import ip_network
from socket import AF_INET, AF_INET6, inet_pton
from typing import Self

# Addresses are numbers in IPv6's space, where IPv4 lies at ::ffff:0:0/96. A span excludes its end.
Span = tuple[int, int]
_IPV4_START = 0xFFFF << 32
_IPV4_END = _IPV4_START + 2**32


def _spans(*networks: str) -> list[Span]:
    spans = []
    for network in map(ip_network, networks):
        start = int(network.network_address) + (_IPV4_START if network.version == 4 else 0)
        spans.append((start, start + network.num_addresses))
    return spans


def _without(spans: list[Span], holes: Iterable[Span]) -> list[Span]:
    for hole_start, hole_end in holes:
        spans = [
            (low, high)
            for start, end in spans
            for low, high in ((start, min(end, hole_start)), (max(start, hole_end), end))
            if low < high
        ]
    return spans


_LOOPBACK = _spans("127.0.0.0/8", "::1/128")
_PRIVATE = _spans("10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7")
# No word covers these. An operator who wants one lists its network.
_SPECIAL = _spans(
    "0.0.0.0/8",  # Unspecified: Linux dials it as loopback.
    "169.254.0.0/16",  # Link-local, with most clouds' metadata service.
    "100.100.100.200/32",  # The metadata and platform services of Alibaba,
    "168.63.129.16/32",  # Azure,
    "fd00:ec2::/32",  # AWS
    "fd20:ce::254/128",  # and Google.
    "192.0.0.0/24",  # Protocol assignments.
    "2001::/23",  # The same, with Teredo.
    "192.88.99.0/24",  # 6to4 relays.
    "198.18.0.0/15",  # Benchmarking.
    "192.0.2.0/24",  # Documentation, as are the next four.
    "198.51.100.0/24",
    "203.0.113.0/24",
    "2001:db8::/32",
    "3fff::/20",
    "224.0.0.0/3",  # Multicast, reserved and broadcast.
)
# IPv6 networks that lead to the IPv4 address inside them: NAT64 and 6to4, each with the number
# of bits to the right of that address.
_TUNNELS = dict(zip(_spans("64:ff9b::/96", "2002::/16"), (0, 80), strict=True))
_WRAPPERS = [(_IPV4_START, _IPV4_END), *_TUNNELS]
_WORDS = {
    "public": _without(
        _spans("0.0.0.0/0", "2000::/3"), [*_LOOPBACK, *_PRIVATE, *_SPECIAL, *_TUNNELS]
    ),
    "private": _without(_PRIVATE, _SPECIAL),
    "loopback": _LOOPBACK,
}


@dataclass(frozen=True)
class NetworkPolicy:
    text: str
    # Allowed spans start at the even positions and end at the odd ones.
    boundaries: tuple[int, ...] = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a list of CIDRs and the words public, private and loopback. Raises ValueError."""
        entries = text.lower().replace(",", " ").split()
        if not entries:
            raise ValueError("List at least one network, or one of public, private and loopback.")
        spans = [span for entry in entries for span in _WORDS.get(entry) or _listed(entry)]
        return cls(",".join(entries), _boundaries(spans + _tunnelled(spans)))

    def allows(self, address: str) -> bool:
        """Whether this IP address may be dialled. Anything but an address may not."""
        try:
            if ":" in address:
                number = int.from_bytes(inet_pton(AF_INET6, address))
            else:
                number = int.from_bytes(inet_pton(AF_INET, address)) + _IPV4_START
        except (OSError, ValueError):
            return False
        return bisect_right(self.boundaries, number) % 2 == 1

    def __str__(self) -> str:
        return self.text


def _listed(entry: str) -> list[Span]:
    try:
        network = ip_network(entry, strict=False)
    except ValueError:
        raise ValueError(
            f"{entry!r} is neither a network such as 10.0.0.0/8 nor one of public, private "
            "and loopback."
        ) from None
    try:
        [(start, end)] = _spans(entry)
    except ValueError:
        raise ValueError(f"{entry!r} has host bits set. Its network is {network}.") from None
    # A wide IPv6 network, such as ::/0, must not open a back door to every IPv4 address.
    around = [(low, high) for low, high in _WRAPPERS if not (low <= start and end <= high)]
    return _without([(start, end)], around)


def _tunnelled(spans: list[Span]) -> list[Span]:
    """The allowed IPv4 addresses as tunnels spell them. Loopback there is not this machine."""
    ipv4 = _without(spans, [(0, _IPV4_START), (_IPV4_END, 2**128), *_LOOPBACK])
    return [
        (base + (start - _IPV4_START << shift), base + (end - _IPV4_START << shift))
        for (base, _), shift in _TUNNELS.items()
        for start, end in ipv4
    ]


def _boundaries(spans: list[Span]) -> tuple[int, ...]:
    boundaries: list[int] = []
    for start, end in sorted(spans):
        if boundaries and start <= boundaries[-1]:
            boundaries[-1] = max(boundaries[-1], end)
        else:
            boundaries += (start, end)
    return tuple(boundaries)
