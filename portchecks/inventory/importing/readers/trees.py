"""What YAML and JSON are read into: dicts, lists and scalars, within bounds."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeGuard

from portchecks.inventory.importing.entries import ImportRefused
from portchecks.inventory.importing.packing import PackedList

MAX_VALUES = 5_000_000
_MAX_HELD_BYTES = 80 << 20
_PACKED_FROM_BYTES = 1 << 20


class Mapping(dict[str, Any]):
    __slots__ = ("line",)
    line: int


class Budget:
    """The memory that a tree takes while it is built. Long lists are packed, and take none."""

    def __init__(self) -> None:
        self.held = 0
        self._kept = 0

    def hold(self, size: int) -> None:
        self.held += size
        if self.held + self._kept > _MAX_HELD_BYTES:
            raise ImportRefused.because(
                "The file has too much in one mapping, or under anchors. Put it in lists."
            )

    def keep(self, size: int) -> None:
        """For a value that stays in memory even if its list is packed."""
        self._kept += size

    def collect(self, items: Iterator[object]) -> Sequence[object]:
        before, held, packed = self.held, [], PackedList[object]()
        for item in items:
            held.append(item)
            del item  # Or a large one would stay while the next is built.
            if self.held - before > _PACKED_FROM_BYTES:
                packed.extend(held)
                self.held, held = before, []
        if not packed:
            return held
        packed.extend(held)
        packed.compress()
        self.held = before
        return packed


def is_list(value: object) -> TypeGuard[Sequence[Any]]:
    return isinstance(value, list | PackedList)


def as_list(value: object) -> Sequence[object]:
    return value if is_list(value) else [value]


def line_of(tree: object) -> int | None:
    return getattr(tree, "line", None)


def text_of(value: object) -> str:
    """Raises ValueError."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, dict) or is_list(value):
        raise ValueError("A single value is needed here, not a list or a mapping.")
    return "" if value is None else str(value)


def mappings(tree: dict[str, Any], key: str) -> Iterable[dict[str, Any]]:
    items = tree.get(key) or []
    for item in items if is_list(items) else [None]:
        if not isinstance(item, dict):
            raise ImportRefused.because(f"{key} must be a list of mappings.", line_of(tree))
        yield item


def too_large() -> ImportRefused:
    return ImportRefused.because(
        f"The file nests too deeply, or holds or expands to more than {MAX_VALUES:,} values."
    )
