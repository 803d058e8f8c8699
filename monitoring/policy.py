"""Which addresses Portchecks may contact."""

from dataclasses import dataclass
from ipaddress import ip_address


@dataclass(frozen=True)
class NetworkPolicy:
    text: str

    @classmethod
    def parse(cls, text: str) -> "NetworkPolicy":
        return cls(text)

    def allows(self, address: str) -> bool:
        return ip_address(address).is_loopback
