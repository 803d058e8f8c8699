"""YAML as a tree. No scalar is interpreted here.

PyYAML's loaders would read 23:00 as 1380, lose line numbers, and expand any alias.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from portchecks.inventory.importing.entries import ImportRefused
from portchecks.inventory.importing.readers.trees import (
    MAX_VALUES,
    Budget,
    Mapping,
    as_list,
    too_large,
)
from portchecks.inventory.importing.text import Text

MAX_CHARACTERS = 100_000_000
MAX_VALUE_LENGTH = 5_000_000
_MAX_DEPTH = 50
_NULLS = {"", "~", "null", "Null", "NULL"}
# libyaml compares each with all before it, and copies its prefix into every tag.
_TAG_DIRECTIVE = re.compile(r"%TAG[ \t]+!")
# The most that Python takes for each.
_VALUE_BYTES, _CHARACTER_BYTES = 150, 4


class _Anchor(NamedTuple):
    value: object
    values: int
    characters: int


def load_yaml(text: Text) -> object:
    if any(map(_TAG_DIRECTIVE.search, text.pieces())):
        raise ImportRefused.because("The file has a %TAG directive. Leave it out.")
    try:
        return _Builder(text).document()
    except yaml.YAMLError as error:
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", "bad text")
        raise ImportRefused.because(
            f"This is not valid YAML: {cause}.", mark and mark.line + 1
        ) from None


class _Builder:
    def __init__(self, text: Text) -> None:
        self._pieces = filter(None, text.pieces())
        self._budget = Budget()
        self._anchors: dict[str, _Anchor] = {}
        self._values = self._characters = 0  # With aliases expanded.
        self._read_for_value = 0
        self._events: Iterator[Any] = yaml.parse(self, yaml.CSafeLoader)

    def read(self, size: int = -1) -> str:
        """For libyaml, which takes a piece of any size, and would collect a value of any length."""
        if self._read_for_value > MAX_VALUE_LENGTH:
            raise ImportRefused.because(
                f"The file has a value or a comment of over {MAX_VALUE_LENGTH:,} characters."
            )
        piece = next(self._pieces, "")
        self._read_for_value += len(piece)
        return piece

    def document(self) -> object:
        roots = (event for event in self._events if isinstance(event, yaml.NodeEvent))
        documents = (built for root in roots if (built := self._build(root, 0)) is not None)
        first = next(documents, None)
        if next(documents, None) is not None:
            raise ImportRefused.because(
                "The file holds several YAML documents. Import one at a time."
            )
        return first

    def _build(self, event: Any, depth: int) -> object:
        values, characters, held = self._values, self._characters, self._budget.held
        self._read_for_value = 0
        value: object
        if isinstance(event, yaml.ScalarEvent):
            self._count(1, len(event.value), depth)
            self._budget.hold(_VALUE_BYTES + _CHARACTER_BYTES * len(event.value))
            value = None if event.value in _NULLS and not event.style else event.value
        elif isinstance(event, yaml.AliasEvent):
            return self._follow(event, depth)
        else:
            self._count(1, 0, depth)
            self._budget.hold(_VALUE_BYTES)
            if isinstance(event, yaml.SequenceStartEvent):
                value = self._budget.collect(self._children(depth))
            else:
                value = self._mapping(self._children(depth), event.start_mark.line + 1)
        if event.anchor:
            self._budget.keep(self._budget.held - held + _VALUE_BYTES + len(event.anchor))
            self._anchors[event.anchor] = _Anchor(
                value, self._values - values, self._characters - characters
            )
        return value

    def _follow(self, alias: Any, depth: int) -> object:
        if not (anchor := self._anchors.get(alias.anchor)):
            line = alias.start_mark.line + 1
            raise ImportRefused.because(f"No anchor is named {alias.anchor[:100]}.", line)
        self._count(anchor.values, anchor.characters, depth)
        self._budget.hold(_VALUE_BYTES)
        return anchor.value

    def _children(self, depth: int) -> Iterator[object]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield self._build(event, depth + 1)

    def _count(self, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        if self._values > MAX_VALUES or depth > _MAX_DEPTH:
            raise too_large()
        if self._characters > MAX_CHARACTERS:
            raise ImportRefused.because(
                f"The file's aliases expand to more than {MAX_CHARACTERS:,} characters."
            )

    def _mapping(self, children: Iterator[object], line: int) -> Mapping:
        own, merged = {}, Mapping()
        for key, value in zip(children, children, strict=True):
            if key == "<<":
                merged.update(self._merge(value))
            elif not isinstance(key, str) or key in own:
                shown = key[:100] if isinstance(key, str) else "A key"
                raise ImportRefused.because(f"{shown} is repeated here, or is not a word.", line)
            else:
                own[key] = value
        merged.update(own)
        merged.line = line
        return merged

    def _merge(self, sources: object) -> dict[str, object]:
        """Of several that have a key, the first counts."""
        merged: dict[str, object] = {}
        for source in as_list(sources):
            if isinstance(source, dict):
                self._budget.hold(_VALUE_BYTES * len(source))
                for key, value in source.items():
                    merged.setdefault(key, value)
        return merged
