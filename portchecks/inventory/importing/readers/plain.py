"""A host:port on each line."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from monitoring.hosts import parse_target
from portchecks.inventory.importing.entries import Diagnostics, Entry
from portchecks.inventory.importing.text import Text

_WITH_PORT = re.compile(r"\w+://\S+|[^\s,;]+:\s*\d+")


def looks_like_it(start: str) -> bool:
    return any(_WITH_PORT.fullmatch(line) for _, line in islice(_filled(start.split("\n")), 5))


def read_lines(text: Text, diagnostics: Diagnostics) -> Iterator[Entry]:
    for number, line in _filled(text.lines()):
        try:
            host, port = parse_target(line)
        except ValueError as error:
            diagnostics.problem(number, str(error))
            continue
        if port:
            yield Entry(number, {"host": host}, [port], {})
        else:
            diagnostics.problem(number, f"{host} has no port. Write {host}:443, for instance.")


def _filled(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines, start=1):
        if content := re.sub(r"(^|\s)#.*", "", line).strip().strip('",;'):
            yield number, content
