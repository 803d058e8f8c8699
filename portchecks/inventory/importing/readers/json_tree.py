"""JSON as a tree, or as one record after another.

`json` reads each value that fits in a window on the text. Only the lists and mappings that are
longer than the window are taken apart here.
"""

import json
import re
from collections.abc import Iterator

from portchecks.inventory.importing.entries import ImportRefused
from portchecks.inventory.importing.readers.trees import MAX_VALUES, Budget, too_large
from portchecks.inventory.importing.text import Text

WINDOW = 1_000_000
_MAX_DEPTH = 5  # Of those that are longer than the window.
_CHARACTER_BYTES = 45  # The most that Python takes, for lists in lists.
_SPACE = re.compile(r"[ \t\n\r]*")


class Cursor:
    """A place in a text, with at least WINDOW characters after it at hand."""

    def __init__(self, text: Text) -> None:
        self.line = 1
        self.passed = 0
        self.sees_the_end = False
        self._pieces, self._decoder = text.pieces(), json.JSONDecoder()
        self._window, self._at = "", 0
        self._move_to(0)

    def skip(self, pattern: re.Pattern[str]) -> str:
        """Returns the character that follows, or nothing at the end."""
        while (match := pattern.match(self._window, self._at)) and match.end() > self._at:
            self._move_to(match.end())
        return self._window[self._at : self._at + 1]

    def step(self) -> None:
        self._move_to(self._at + 1)

    def decode(self) -> object:
        """Raises what `json` does, also for a value that goes past the window."""
        value, end = self._decoder.raw_decode(self._window, self._at)
        self._move_to(end)
        return value

    def line_of(self, error: json.JSONDecodeError) -> int:
        return self.line + self._window.count("\n", self._at, error.pos)

    def _move_to(self, at: int) -> None:
        self.line += self._window.count("\n", self._at, at)
        self.passed += at - self._at
        self._at = at
        while len(self._window) - self._at < WINDOW and not self.sees_the_end:
            piece = next(self._pieces, None)
            self.sees_the_end = piece is None
            self._window, self._at = self._window[self._at :] + (piece or ""), 0


def load_json(text: Text) -> object:
    if text.count(",[{") > MAX_VALUES:
        raise too_large()
    try:
        return _Builder(Cursor(text)).document()
    except (RecursionError, ValueError):
        raise too_large() from None


class _Builder:
    def __init__(self, cursor: Cursor) -> None:
        self._cursor, self._budget = cursor, Budget()

    def document(self) -> object:
        tree = self._build(0)
        if self._cursor.skip(_SPACE):
            raise _invalid("Extra data", self._cursor.line)
        return tree

    def _build(self, depth: int) -> object:
        cursor = self._cursor
        first, start = cursor.skip(_SPACE), cursor.passed
        try:
            value = cursor.decode()
        except json.JSONDecodeError as error:
            if cursor.sees_the_end or first not in '[{"':
                raise _invalid(error.msg, cursor.line_of(error)) from None
            if first == '"':
                cause = f"A text is broken, or has over {WINDOW:,} characters"
                raise _invalid(cause, cursor.line) from None
        else:
            self._budget.hold(_CHARACTER_BYTES * (cursor.passed - start + 1))
            return value
        if depth >= _MAX_DEPTH:
            raise too_large()
        if first == "[":
            return self._budget.collect(self._build(depth + 1) for _ in self._members("]"))
        return {self._key(): self._build(depth + 1) for _ in self._members("}")}

    def _members(self, closing: str) -> Iterator[None]:
        """Stops before each, from the opening bracket to past the closing one."""
        self._cursor.step()
        if self._cursor.skip(_SPACE) != closing:
            yield
            while self._cursor.skip(_SPACE) != closing:
                self._expect(",")
                yield
        self._cursor.step()

    def _key(self) -> object:
        if self._cursor.skip(_SPACE) != '"':
            raise _invalid("Expecting property name enclosed in double quotes", self._cursor.line)
        key = self._build(_MAX_DEPTH)
        self._expect(":")
        return key

    def _expect(self, delimiter: str) -> None:
        if self._cursor.skip(_SPACE) != delimiter:
            raise _invalid(f"Expecting {delimiter!r} delimiter", self._cursor.line)
        self._cursor.step()


def _invalid(cause: str, line: int) -> ImportRefused:
    return ImportRefused.because(f"This is not valid JSON: {cause}.", line)
