"""Merges entries into one wish for each server and port. Repeats are fine, contradictions not."""

from collections.abc import Iterable
from typing import NamedTuple

from monitoring.hosts import display_host
from portchecks.inventory.importing.entries import (
    MAX_CHECKS_PER_FILE,
    Entry,
    Findings,
    ImportRefused,
)
from portchecks.inventory.validation import Fields, clean_name


class CheckWish(NamedTuple):
    line: int | None
    fields: Fields


class ServerWish(NamedTuple):
    line: int | None
    fields: Fields
    checks: dict[int, CheckWish]  # By port.


def gather_wishes(entries: Iterable[Entry], findings: Findings) -> dict[str, ServerWish]:
    """By server name."""
    wishes: dict[str, ServerWish] = {}
    listed = 0
    for entry in entries:
        listed += len(entry.ports)
        if listed > MAX_CHECKS_PER_FILE:
            raise ImportRefused.because(
                f"The file lists more than the limit of {MAX_CHECKS_PER_FILE:,} checks.", entry.line
            )
        try:
            _add(entry, wishes)
        except ValueError as error:
            findings.problem(entry.line, str(error))
    return wishes


def _add(entry: Entry, wishes: dict[str, ServerWish]) -> None:
    name = clean_name(entry.server.get("name")) or display_host(entry.server["host"])
    fields = {**entry.server, "name": name}
    server = wishes.setdefault(name, ServerWish(entry.line, fields, {}))
    if server.fields != fields:
        raise ValueError(
            f"The server {name} has a different {_differing(server.fields, fields)} "
            f"{_where(server.line)}."
        )
    wish = CheckWish(entry.line, entry.options)
    for port in entry.ports:
        earlier = server.checks.setdefault(port, wish)
        if earlier.fields != wish.fields:
            raise ValueError(
                f"Port {port} of {name} is also {_where(earlier.line)}, with a different value "
                f"for {_differing(earlier.fields, wish.fields)}."
            )


def _where(line: int | None) -> str:
    return f"on line {line}" if line else "elsewhere in the file"


def _differing(one: Fields, other: Fields) -> str:
    return " and ".join(name for name in one | other if one.get(name) != other.get(name))
