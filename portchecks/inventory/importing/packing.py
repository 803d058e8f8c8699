"""Holds hundreds of thousands of rows in little memory.

Every pickle here is made and read by the same process.
"""

import pickle
import sqlite3
import zlib
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import groupby, islice
from operator import eq, itemgetter
from typing import Any, TypeVar, overload

_Item = TypeVar("_Item")

_BLOCK_BYTES = 1 << 17


class PackedList(Sequence[_Item]):
    """A list that only grows, and is kept compressed. Reading it gives copies.

    With `build`, it keeps plain rows, and reading it gives what `build` makes of each.
    """

    def __init__(
        self, rows: Iterable[Any] = (), build: Callable[[Any], _Item] | None = None
    ) -> None:
        self._build = build
        self._blocks: list[bytes] = []
        self._starts = [0]  # The index of each block's first row. The last block is still open.
        self._open: list[bytes] = []
        self._open_bytes = 0
        self.extend(rows)

    def append(self, row: Any) -> None:
        self._open.append(pickled := pickle.dumps(row))
        self._open_bytes += len(pickled)
        if self._open_bytes > _BLOCK_BYTES:
            self.compress()

    def compress(self) -> None:
        """Closes the open block."""
        self._starts.append(len(self))
        self._blocks.append(zlib.compress(pickle.dumps(self._open), level=1))
        self._open, self._open_bytes = [], 0

    def extend(self, rows: Iterable[Any]) -> None:
        for row in rows:
            self.append(row)

    def rows(self, start: int = 0) -> Iterator[Any]:
        """As they were added."""
        for number in range(bisect_right(self._starts, start) - 1, len(self._starts)):
            is_open = number == len(self._blocks)
            block = self._open if is_open else pickle.loads(zlib.decompress(self._blocks[number]))
            yield from map(pickle.loads, block[max(0, start - self._starts[number]) :])

    def __len__(self) -> int:
        return self._starts[-1] + len(self._open)

    def __iter__(self) -> Iterator[_Item]:
        return self._from(0)

    @overload
    def __getitem__(self, index: int) -> _Item: ...
    @overload
    def __getitem__(self, index: slice) -> list[_Item]: ...
    def __getitem__(self, index: int | slice) -> _Item | list[_Item]:
        wanted = range(len(self))[index]
        if isinstance(wanted, int):
            return next(self._from(wanted))
        if wanted.step == 1:
            return list(islice(self._from(wanted.start), len(wanted)))
        return [self[at] for at in wanted]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, list | PackedList):
            return NotImplemented
        return len(self) == len(other) and all(map(eq, self, other))

    __hash__ = None  # type: ignore[assignment]

    def _from(self, start: int) -> Iterator[_Item]:
        return map(self._build, self.rows(start)) if self._build else self.rows(start)


def batches(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


def sort_on_disk(rows: Iterable[tuple[int, _Item]]) -> Iterator[_Item]:
    """The items, in the order of the key that each comes with."""
    with _scratch_table(rows) as database:
        for (pickled,) in database.execute("SELECT item FROM items ORDER BY key"):
            yield pickle.loads(pickled)


def group_on_disk(rows: Iterable[tuple[str, _Item]]) -> Iterator[tuple[str, Iterator[_Item]]]:
    """Each key with its items. Both come in the order in which they were first seen."""
    query = "SELECT key, item FROM items ORDER BY min(rowid) OVER (PARTITION BY key), rowid"
    with _scratch_table(rows) as database:
        for key, group in groupby(database.execute(query), itemgetter(0)):
            yield key, (pickle.loads(pickled) for _, pickled in group)


@contextmanager
def _scratch_table(rows: Iterable[tuple[object, object]]) -> Iterator[sqlite3.Connection]:
    # A database with no name stays in memory up to 2 MB, and then goes to a file that is unlinked.
    with closing(sqlite3.connect("", check_same_thread=False)) as database:
        database.execute("CREATE TABLE items (key, item)")
        database.executemany(
            "INSERT INTO items VALUES (?, ?)", ((key, pickle.dumps(item)) for key, item in rows)
        )
        yield database
