"""XML as a stream of elements, within bounds. No tree is built, so its shape costs no memory."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import NoReturn
from xml.parsers import expat

from portchecks.inventory.importing.entries import ImportRefused

MAX_TAG_MB = 2
_MAX_DEPTH = 100
# expat keeps every name of an element or an attribute that it has seen.
_MAX_NAME_CHARACTERS = 50_000

# The name of its parent, its own name, its attributes, and the text after its last child.
Element = tuple[str, str, dict[str, str], str]


def elements(pieces: Iterable[bytes], encoding: str | None = None) -> Iterator[Element]:
    """Each as it ends, so children come first. Names have no prefix. Raises ExpatError too."""
    with closing(_Reader(encoding)) as reader:
        for piece in pieces:
            yield from reader.feed(piece)
        yield from reader.feed(b"", is_last=True)


class _Reader:
    def __init__(self, encoding: str | None) -> None:
        self._open: list[tuple[str, dict[str, str]]] = [("", {})]
        self._ended: list[Element] = []
        self._texts: list[str] = []
        self._names: dict[str, str] = {}
        self._fed = 0
        self._parser = parser = expat.ParserCreate(encoding, intern=self._names)
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._texts.append
        parser.StartDoctypeDeclHandler = _refuse_definitions

    def feed(self, piece: bytes, *, is_last: bool = False) -> list[Element]:
        self._parser.Parse(piece, is_last)
        self._fed += len(piece)
        # expat reads an unfinished tag again from its start with each piece.
        unfinished = self._fed - self._parser.CurrentByteIndex
        if max(unfinished, sum(map(len, self._texts))) > MAX_TAG_MB << 20:
            _refuse(f"has a tag or a text of over {MAX_TAG_MB} MB")
        if sum(map(len, filter(None, self._names))) > _MAX_NAME_CHARACTERS:
            _refuse("has too many kinds of elements and attributes")
        ended, self._ended = self._ended, []
        return ended

    def close(self) -> None:
        """The parser refers back to this, and its buffers would wait for the garbage collector."""
        del self._parser

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if len(self._open) > _MAX_DEPTH:
            _refuse("nests too deeply")
        self._open.append((name.rpartition(":")[2], attributes))
        self._texts.clear()

    def _end(self, _: str) -> None:
        name, attributes = self._open.pop()
        self._ended.append((self._open[-1][0], name, attributes, "".join(self._texts)))
        self._texts.clear()


def _refuse_definitions(name: str, system: str | None, public: str | None, has_own: int) -> None:
    """A bare DOCTYPE is normal. Nothing that it points to is fetched."""
    if has_own:
        _refuse("defines entities or other things of its own, which no scan or workbook does")


def _refuse(what: str) -> NoReturn:
    raise ImportRefused.because(f"The XML {what}.")
