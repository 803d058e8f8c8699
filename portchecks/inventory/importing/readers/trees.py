"""YAML and JSON as dicts, lists and text, within bounds. No scalar is interpreted here."""

import json
from collections.abc import Iterator
from typing import Any

import yaml

from portchecks.inventory.importing.entries import ImportRefused

MAX_VALUES = 5_000_000
_MAX_DEPTH = 50
_NULLS = {"", "~", "null", "Null", "NULL"}


class Mapping(dict[str, Any]):
    __slots__ = ("line",)
    line: int


def line_of(tree: object) -> int | None:
    return getattr(tree, "line", None)


def text_of(value: object) -> str:
    """Raises ValueError."""
    if isinstance(value, dict | list):
        raise ValueError("A single value is needed here, not a list or a mapping.")
    return "" if value is None else str(value).strip()


def mappings(tree: dict[str, Any], key: str) -> list[dict[str, Any]]:
    items = tree.get(key) or []
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise ImportRefused.because(f"{key} must be a list of mappings.", line_of(tree))
    return items


def load_json(text: str) -> object:
    if sum(map(text.count, ",[{")) > MAX_VALUES:
        raise _too_large()
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise ImportRefused.because(f"This is not valid JSON: {error.msg}.", error.lineno) from None
    except (RecursionError, ValueError):
        raise _too_large() from None


def load_yaml(text: str) -> object:
    """PyYAML's loaders would read 23:00 as 1380, lose line numbers, and expand any alias."""
    try:
        documents = _Builder(yaml.parse(text, yaml.CSafeLoader)).documents()
    except yaml.YAMLError as error:
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", "bad text")
        raise ImportRefused.because(
            f"This is not valid YAML: {cause}.", mark and mark.line + 1
        ) from None
    if len(documents) > 1:
        raise ImportRefused.because("The file holds several YAML documents. Import one at a time.")
    return documents[0] if documents else None


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, tuple[object, int]] = {}  # With the number of values in each.
        self._values = 0

    def documents(self) -> list[object]:
        built = [
            self._build(event, 0) for event in self._events if isinstance(event, yaml.NodeEvent)
        ]
        return [document for document in built if document is not None]

    def _build(self, event: Any, depth: int) -> object:
        before, line = self._values, event.start_mark.line + 1
        value: object
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise ImportRefused.because(f"No anchor is named {event.anchor}.", line)
            value, size = self._anchors[event.anchor]
            self._count(size, depth)
            return value
        self._count(1, depth)
        if isinstance(event, yaml.ScalarEvent):
            value = None if event.value in _NULLS and not event.style else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = list(self._children(depth))
        else:
            value = _mapping(self._children(depth), line)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before
        return value

    def _children(self, depth: int) -> Iterator[object]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield self._build(event, depth + 1)

    def _count(self, values: int, depth: int) -> None:
        self._values += values
        if self._values > MAX_VALUES or depth > _MAX_DEPTH:
            raise _too_large()


def _mapping(children: Iterator[object], line: int) -> Mapping:
    own, merged = Mapping(), Mapping()
    for key, value in zip(children, children, strict=True):
        if key == "<<":
            for source in reversed(value if isinstance(value, list) else [value]):
                merged.update(source if isinstance(source, dict) else {})
        elif not isinstance(key, str) or key in own:
            shown = key if isinstance(key, str) else "A key"
            raise ImportRefused.because(f"{shown} is repeated here, or is not a word.", line)
        else:
            own[key] = value
    merged.update(own)
    merged.line = line
    return merged


def _too_large() -> ImportRefused:
    return ImportRefused.because(
        f"The file nests too deeply, or holds or expands to more than {MAX_VALUES:,} values."
    )
