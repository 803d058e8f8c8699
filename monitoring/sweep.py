"""Connects to many ports of one address, at a rate that backs off when answers are lost."""

import time
from collections import deque
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field

from monitoring.observations import Observation, Observed, Reason
from monitoring.policy import NetworkPolicy
from monitoring.ports import MAX_PORT, parse_ports
from monitoring.services import SERVICES
from monitoring.tcp import Dialer, socket_budget

COMMON, ALL = "common", "all"
TIMEOUT_SECONDS = 1.5  # Time for the kernel to send the SYN a second time.
SLOWEST_RATE = 20
_MOST_TRIES = 4
_MOST_IN_FLIGHT = 4000
_RUN = 64
_NAP_SECONDS = 0.01
# A host that accepts on this share of at least this many ports accepts on any. A later piece needs
# more, since it may happen to begin in a block of ports that are truly open.
_ALL_OPEN_SHARE, _ALL_OPEN_AFTER, _ALL_OPEN_LATER = 0.9, 50, 1000


def ports_in(text: str) -> Sequence[int]:
    """Read "common", "all", or a list with ranges. Raises ValueError."""
    word = text.strip().lower()
    if word == ALL:
        return range(1, MAX_PORT + 1)
    return sorted(SERVICES) if word == COMMON else parse_ports(text, limit=MAX_PORT)


@dataclass
class Piece:
    rate: float
    done: int = 0  # How many of the ports, from the first, have a final result.
    open: list[int] = field(default_factory=list)
    accepts_everything: bool = False
    problem: Reason = Reason.NONE  # With one, the piece says nothing about any port.


def sweep_piece(
    address: str,
    ports: Sequence[int],
    done: int,
    policy: NetworkPolicy,
    rate: float,
    seconds: float,
) -> Piece:
    """Start the ports after the first `done` for up to `seconds`, and finish those.

    An open port is open twice in a row.
    """
    with closing(Dialer[tuple[int, int]](policy)) as dialer:
        sweeper = _Sweeper(address, ports[done:], dialer, rate)
        return sweeper.run(seconds, _ALL_OPEN_LATER if done else _ALL_OPEN_AFTER)


class _Sweeper:
    def __init__(
        self, address: str, ports: Sequence[int], dialer: Dialer[tuple[int, int]], rate: float
    ) -> None:
        self._address, self._ports, self._dialer = address, ports, dialer
        self._piece = Piece(rate)
        self._again: deque[tuple[int, int]] = deque()  # A port, and how often it has been silent.
        self._seen_open: set[int] = set()
        self._refusals = 0
        self._has_lost = False
        self._slowed_at = self._next_at = 0.0
        self._room = min(_MOST_IN_FLIGHT, socket_budget())

    def run(self, seconds: float, all_open_after: int) -> Piece:
        piece, started = self._piece, time.monotonic()
        # Retries can outlast the piece. Those ports, and all after them, are left to the next.
        while (now := time.monotonic()) < started + 1.5 * seconds + 2 * TIMEOUT_SECONDS:
            takes_more = piece.done < len(self._ports) and now < started + seconds
            if not (takes_more or self._again or self._dialer.in_flight):
                return piece
            dialled = self._dial_due(now, takes_more)
            for token, seen in self._dialer.poll(0 if dialled == _RUN else _NAP_SECONDS):
                self._take(*token, seen)
            enough = max(all_open_after, _ALL_OPEN_SHARE * piece.done)
            piece.accepts_everything = len(self._seen_open) >= enough
            if piece.problem or piece.accepts_everything:
                return piece
        unfinished = {port for port, _ in (*self._again, *self._dialer.tokens())}
        piece.done = next(
            (at for at, port in enumerate(self._ports) if port in unfinished), piece.done
        )
        return piece

    def _dial_due(self, now: float, takes_more: bool) -> int:
        piece = self._piece
        self._next_at = max(self._next_at, now - 2 * _NAP_SECONDS)  # A pause earns no burst.
        for dialled in range(_RUN):
            if self._next_at > now or self._dialer.in_flight >= self._room:
                return dialled
            if self._again:
                token = self._again.popleft()
            elif takes_more and piece.done < len(self._ports):
                token, piece.done = (self._ports[piece.done], 0), piece.done + 1
            else:
                return dialled
            self._next_at += 1 / piece.rate
            self._dialer.dial(self._address, token[0], TIMEOUT_SECONDS, token)
        return _RUN

    def _take(self, port: int, silences: int, seen: Observation) -> None:
        if seen.observed is Observed.UNKNOWN:
            self._piece.problem = seen.reason
        elif seen.reason is Reason.TIMEOUT:
            # A host that drops everything is not asked twice. One that usually answers is.
            worth_trying = self._refusals or port in self._seen_open or self._has_lost
            if worth_trying and silences + 1 < (_MOST_TRIES if self._has_lost else 2):
                self._again.append((port, silences + 1))
        else:
            if silences:
                self._slow_down()
            if seen.observed is not Observed.OPEN:
                self._refusals += 1
            elif port in self._seen_open:
                self._piece.open.append(port)
            else:
                self._seen_open.add(port)
                self._again.append((port, 0))

    def _slow_down(self) -> None:
        """A port that answers only the second time proves that the first answer was lost."""
        self._has_lost = True
        if (now := time.monotonic()) - self._slowed_at > 2 * TIMEOUT_SECONDS:
            self._slowed_at = now
            self._piece.rate = max(min(SLOWEST_RATE, self._piece.rate), self._piece.rate / 2)
