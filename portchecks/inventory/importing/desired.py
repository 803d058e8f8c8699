"""Merges entries into the desired state of each server and port. Contradictions are refused."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from monitoring.hosts import display_host
from portchecks.inventory.importing.entries import (
    MAX_CHECKS_PER_FILE,
    Diagnostics,
    Entry,
    ImportRefused,
)
from portchecks.inventory.importing.packing import PackedList, group_on_disk
from portchecks.inventory.models.check import MAX_CHECKS_PER_SERVER
from portchecks.inventory.validation import Fields, clean_name

# What one entry says of a server: its line, the server's fields, the ports and their options.
_Mention = tuple[int | None, Fields, Sequence[int], Fields]


class DesiredServer(NamedTuple):
    line: int | None
    fields: Fields
    checks: dict[int, tuple[int | None, Fields]]  # By port: a line, and the options.


class Desired(NamedTuple):
    """Both in the order in which the file first names each server."""

    names: PackedList[str]
    servers: PackedList[DesiredServer]


def desired_state(entries: Iterable[Entry], diagnostics: Diagnostics) -> Desired:
    desired = Desired(PackedList(), PackedList(build=lambda row: DesiredServer(*row)))
    for name, mentions in group_on_disk(_by_name(entries, diagnostics)):
        desired.names.append(name)
        desired.servers.append(tuple(_merge(mentions, diagnostics)))
    return desired


def _by_name(entries: Iterable[Entry], diagnostics: Diagnostics) -> Iterator[tuple[str, _Mention]]:
    listed = 0
    for line, server, ports, options in entries:
        listed += len(ports)
        if listed > MAX_CHECKS_PER_FILE:
            raise ImportRefused.because(
                f"The file lists more than the limit of {MAX_CHECKS_PER_FILE:,} checks.", line
            )
        try:
            name = clean_name(server.get("name")) or display_host(server["host"])
        except ValueError as error:
            diagnostics.problem(line, str(error))
        else:
            yield name, (line, {**server, "name": name}, ports, options)


def _merge(mentions: Iterator[_Mention], diagnostics: Diagnostics) -> DesiredServer:
    first = next(mentions)
    server = DesiredServer(first[0], first[1], {})
    for mention in chain([first], mentions):
        try:
            _add(mention, server)
        except ValueError as error:
            diagnostics.problem(mention[0], str(error))
    return server


def _add(mention: _Mention, server: DesiredServer) -> None:
    line, fields, ports, options = mention
    name = fields["name"]
    if server.fields != fields:
        raise ValueError(
            f"The server {name} has a different {_differing(server.fields, fields)} "
            f"{_where(server.line)}."
        )
    if len(server.checks) > MAX_CHECKS_PER_SERVER:
        # It will be refused, with its count. Options for each of 65,535 ports would fill memory.
        server.checks.update({port: (line, {}) for port in ports if port not in server.checks})
        return
    for port in ports:
        earlier_line, earlier = server.checks.setdefault(port, (line, options))
        if earlier != options:
            raise ValueError(
                f"Port {port} of {name} is also {_where(earlier_line)}, with a different value "
                f"for {_differing(earlier, options)}."
            )


def _where(line: int | None) -> str:
    return f"on line {line}" if line else "elsewhere in the file"


def _differing(one: Fields, other: Fields) -> str:
    return " and ".join(name for name in one | other if one.get(name) != other.get(name))
