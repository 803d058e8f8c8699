"""When the worker's processes stood still. Instants are on the monotonic clock."""

import os
from typing import NamedTuple

# The monitor wakes every second.
_GAP_SECONDS = 5
# Time limits that passed in a freeze strike just after it: the soft one, then the hard one.
_AFTERMATH_SECONDS = 7


class Spell(NamedTuple):
    start: float
    end: float


class Freezes:
    """Keeps each process's latest spell."""

    def __init__(self, parent: int, now: float) -> None:
        self._parent, self._monitor = parent, os.getpid()
        self._awake_at = now
        self._spells: dict[int, Spell] = {}
        self._stopped: set[int] = set()

    def note_awake(self, now: float) -> None:
        """A monitor that is frozen itself can tell only by the gap."""
        if now - self._awake_at > _GAP_SECONDS:
            self._spells[self._monitor] = Spell(self._awake_at, now)
        self._awake_at = now

    def note_stopped(self, pids: set[int], now: float) -> None:
        for pid in pids:
            self._spells[pid] = Spell(self._spells[pid].start if pid in self._stopped else now, now)
        self._stopped = pids

    def forget(self, pid: int) -> None:
        self._spells.pop(pid, None)
        self._stopped.discard(pid)

    def stopped_since(self, pid: int) -> float | None:
        return self._spells[pid].start if pid in self._stopped else None

    def has_just_thawed(self, now: float) -> bool:
        spell = self._spells.get(self._monitor)
        return spell is not None and now - spell.end < _AFTERMATH_SECONDS

    def longest_around(self, pid: int | None, start: float, end: float) -> float:
        """In seconds, of the spells that may have brought about the end of a process's work."""
        spells = (self._spells.get(each or 0) for each in (pid, self._parent, self._monitor))
        return max(
            (
                spell.end - spell.start
                for spell in spells
                if spell and spell.start <= end and start <= spell.end + _AFTERMATH_SECONDS
            ),
            default=0,
        )
