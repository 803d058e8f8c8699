"""A table's columns: what each may be called, and how its cells are read."""

import re
import reprlib
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from functools import partial
from typing import Any

from monitoring.hosts import parse_target
from monitoring.intervals import parse_interval
from monitoring.ports import parse_ports
from portchecks.inventory.importing.entries import Diagnostics, ImportRefused
from portchecks.inventory.spreadsheets import unguard
from portchecks.inventory.validation import clean_name

REQUIRED = ("host", "port")

_OTHER_NAMES = {
    "server": ("server name", "name"),
    "host": ("host name", "hosts", "address", "ip", "ip address", "fqdn"),
    "port": ("ports", "port number", "tcp port", "tcp ports"),
    "expected": ("expect", "expected state", "expected status"),
    "interval": ("check interval", "frequency"),
    "timeout": ("timeout seconds",),
    "family": ("address family",),
    "parent": ("parent server",),
}
_EXPECTED = {"open": "open", "closed": "closed"}
_FAMILIES = {
    **dict.fromkeys(("both", "any", "ipv4 and ipv6"), "both"),
    **dict.fromkeys(("ipv4", "ipv4 only", "v4", "4"), "ipv4"),
    **dict.fromkeys(("ipv6", "ipv6 only", "v6", "6"), "ipv6"),
}
# Spreadsheets rewrite true and false in their own language.
_TRUTHS = {
    **dict.fromkeys(("true", "yes", "y", "1", "1.0", "x", "wahr", "vrai", "verdadero"), True),
    **dict.fromkeys(("false", "no", "n", "0", "0.0", "falsch", "faux", "falso"), False),
}
_SECONDS = re.compile(r"([0-9]{0,6}[.,]?[0-9]{1,20}(?:e[+-]?[0-9]{1,2})?)\s*(ms|s|secs?|seconds?)?")
_COUNT = re.compile(r"([0-9]{1,6})(?:[.,]00?)?")
_DECORATION = re.compile(r"\([^()]*\)|[\W_]+")


def _plain(text: str) -> str:
    """Lower case, with full-width characters narrowed and accents split from their letters."""
    return unicodedata.normalize("NFKD", text).lower()


def _word(meanings: Mapping[str, Any], hint: str, cell: str) -> Any:
    try:
        return meanings[" ".join(_plain(cell).split()).rstrip(".")]
    except KeyError:
        raise ValueError(f"{reprlib.repr(cell)} is not {hint}.") from None


def _timeout(cell: str) -> float:
    if not (match := _SECONDS.fullmatch(_plain(cell))):
        raise ValueError(f"{reprlib.repr(cell)} is not a timeout in seconds, such as 5 or 2.5.")
    number = float(match[1].replace(",", "."))
    return number / 1000 if match[2] == "ms" else number


def _confirmations(cell: str) -> int:
    if not (match := _COUNT.fullmatch(_plain(cell))):
        raise ValueError(f"{reprlib.repr(cell)} is not a number of confirmations, such as 3.")
    return int(match[1])


# Each reads a cell that is not empty, or raises ValueError.
READERS: dict[str, Callable[[str], Any]] = {
    "server": unguard,
    "host": partial(parse_target, port_from_scheme=False),
    "port": parse_ports,
    "expected": partial(_word, _EXPECTED, "an expected state. Write open or closed"),
    "interval": parse_interval,
    "label": unguard,
    "timeout": _timeout,
    "confirmations": _confirmations,
    "paused": partial(_word, _TRUTHS, "a value for paused. Write true or false"),
    "family": partial(_word, _FAMILIES, "an address family. Write both, ipv4 or ipv6"),
    "parent": lambda cell: clean_name(unguard(cell)),
}


def _key(heading: str) -> str:
    return _DECORATION.sub("", _plain(heading[:100]))


_COLUMNS = {
    _key(name): column for column in READERS for name in (column, *_OTHER_NAMES.get(column, ()))
}


def named_columns(cells: Sequence[str]) -> set[str]:
    return {_COLUMNS[key] for key in map(_key, cells) if key in _COLUMNS}


def is_header(cells: Sequence[str]) -> bool:
    return named_columns(cells[:200]).issuperset(REQUIRED)


def count_known(cells: Sequence[str]) -> int:
    return len(named_columns(cells))


def locate_columns(line: int, headings: Sequence[str], diagnostics: Diagnostics) -> dict[str, int]:
    """Where each column is. Its own name beats another one, so `host` beats `ip`."""
    keys = [_key(heading) for heading in headings]
    places = {}
    for column in READERS:
        found = [at for at, key in enumerate(keys) if key == column] or [
            at for at, key in enumerate(keys) if _COLUMNS.get(key) == column
        ]
        if len(found) > 1:
            first, second = (reprlib.repr(headings[at]) for at in found[:2])
            raise ImportRefused.because(
                f"The columns {first} and {second} could each be {column}. Rename one.", line
            )
        if found:
            places[column] = found[0]

    ignored = [heading for at, heading in enumerate(headings) if at not in places.values()]
    for heading in filter(None, ignored):
        shown = reprlib.repr(heading)
        # A misspelt `expected` must not quietly turn every closed port into an open one.
        if meant := get_close_matches(_key(heading), READERS.keys() - places, n=1, cutoff=0.85):
            diagnostics.problem(line, f"The column {shown} is unknown. Did you mean {meant[0]}?")
        else:
            diagnostics.note(line, f"The column {shown} was ignored.")
    return places
