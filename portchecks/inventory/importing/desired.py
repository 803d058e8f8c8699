"""Merges entries into the desired state of each server and port. Contradictions are refused."""

from collections.abc import Iterable
from typing import NamedTuple

from monitoring.hosts import display_host
from portchecks.inventory.importing.entries import (
    MAX_CHECKS_PER_FILE,
    Diagnostics,
    Entry,
    ImportRefused,
)
from portchecks.inventory.validation import Fields, clean_name


class DesiredCheck(NamedTuple):
    line: int | None
    fields: Fields


class DesiredServer(NamedTuple):
    line: int | None
    fields: Fields
    checks: dict[int, DesiredCheck]  # By port.


def desired_state(entries: Iterable[Entry], diagnostics: Diagnostics) -> dict[str, DesiredServer]:
    """By server name."""
    servers: dict[str, DesiredServer] = {}
    listed = 0
    for entry in entries:
        listed += len(entry.ports)
        if listed > MAX_CHECKS_PER_FILE:
            raise ImportRefused.because(
                f"The file lists more than the limit of {MAX_CHECKS_PER_FILE:,} checks.", entry.line
            )
        try:
            _add(entry, servers)
        except ValueError as error:
            diagnostics.problem(entry.line, str(error))
    return servers


def _add(entry: Entry, servers: dict[str, DesiredServer]) -> None:
    name = clean_name(entry.server.get("name")) or display_host(entry.server["host"])
    fields = {**entry.server, "name": name}
    server = servers.setdefault(name, DesiredServer(entry.line, fields, {}))
    if server.fields != fields:
        raise ValueError(
            f"The server {name} has a different {_differing(server.fields, fields)} "
            f"{_where(server.line)}."
        )
    check = DesiredCheck(entry.line, entry.options)
    for port in entry.ports:
        earlier = server.checks.setdefault(port, check)
        if earlier.fields != check.fields:
            raise ValueError(
                f"Port {port} of {name} is also {_where(earlier.line)}, with a different value "
                f"for {_differing(earlier.fields, check.fields)}."
            )


def _where(line: int | None) -> str:
    return f"on line {line}" if line else "elsewhere in the file"


def _differing(one: Fields, other: Fields) -> str:
    return " and ".join(name for name in one | other if one.get(name) != other.get(name))
