"""Fair shares: a team that asks for more than there is delays only itself."""

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import StrEnum
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Limit(StrEnum):
    """What held a team's probes back."""

    SOCKETS = "sockets"
    LOOKUPS = "lookups"
    TIME = "time"
    EXTRAS = "extras"
    EDIT = "edit"

    @property
    def sentence(self) -> str:
        return _CAUSES[self]

    @property
    def cure(self) -> str:
        return _CURES[self]


_CAUSES = {
    Limit.SOCKETS: "They need more connections at once than the team's share.",
    Limit.LOOKUPS: "They need more name lookups at once than the team's share.",
    Limit.TIME: "More of them are due at once than the team's share of the probing.",
    Limit.EXTRAS: "More first probes, confirmations and requests to check now are waiting than the "
    "team's share.",
    Limit.EDIT: "A large edit or import of the team's holds them.",
}
_CURES = {
    Limit.SOCKETS: "A silent address holds one for the whole timeout, so shorten timeouts or "
    "lengthen intervals.",
    Limit.LOOKUPS: "Mend slow name servers, raise the names' TTLs or lengthen intervals.",
    Limit.TIME: "If it lasts, lengthen intervals or ask the operator for more workers.",
    Limit.EXTRAS: "They are being worked off.",
    Limit.EDIT: "They go on when it ends.",
}


class FairQueue(Generic[Item]):
    """Work that needs units of a scarce resource, such as sockets, for a while.

    Teams take turns by start-time fair queuing, so one that has used little goes next. Units cannot
    be taken back, so a team gets more only while as many as it holds are free for each other team
    that has run short, and at least for one. That leaves room for teams whose work comes later.
    """

    def __init__(self, capacity: int, *, is_shared: bool = True) -> None:
        self.ran_short: set[int] = set()  # Teams that have had to wait for more units.
        self.shut_out: set[int] = set()  # Teams that have had to wait while they held none.
        self._free, self._is_shared = capacity, is_shared
        self._held: Counter[int] = Counter()
        self._waiting: dict[int, list[tuple[int, int, int, Item]]] = defaultdict(list)
        self._sequence = itertools.count()
        # A team with work is either in `_turns`, by its virtual time, or in `_short`.
        self._turns: list[tuple[int, int]] = []
        self._short: list[int] = []
        self._virtual_time = 0
        self._next_turn: Counter[int] = Counter()

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def put(self, team: int, item: Item, units: int = 1, rank: int = 0) -> None:
        """Within a team, the lowest rank goes first."""
        if team not in self._waiting:
            self._line_up(team)
        heapq.heappush(self._waiting[team], (rank, next(self._sequence), units, item))

    def take(self) -> Item | None:
        """The item whose turn it is, if any may go. Its units are held until they are released."""
        while self._turns:
            self._virtual_time, team = heapq.heappop(self._turns)
            if self._free <= self._to_leave_free(team):
                self._short.append(team)
                (self.ran_short if self._held[team] else self.shut_out).add(team)
                continue
            _, _, units, item = heapq.heappop(self._waiting[team])
            self._held[team] += units
            self._free -= units
            self._next_turn[team] = self._virtual_time + units
            if self._waiting[team]:
                self._line_up(team)
            else:
                del self._waiting[team]
            return item
        return None

    def release(self, team: int, units: int = 1) -> None:
        self._held[team] -= units
        self._free += units
        while self._short:
            self._line_up(self._short.pop())

    def drain(self) -> Iterator[Item]:
        """Take out all that still waits."""
        waiting, self._waiting = self._waiting, defaultdict(list)
        self._turns, self._short = [], []
        return (item for entries in waiting.values() for *_, item in entries)

    def _to_leave_free(self, team: int) -> int:
        rivals = len(self.ran_short) - (team in self.ran_short)
        return self._held[team] * max(1, rivals) if self._is_shared else 0

    def _line_up(self, team: int) -> None:
        # Time spent idle earns no credit, or a late burst would shut out a steady team.
        heapq.heappush(self._turns, (max(self._virtual_time, self._next_turn[team]), team))
