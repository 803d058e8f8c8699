"""nmap's XML (-oX) and grepable (-oG) output. Each listed port is expected as it was found."""

import re
from collections.abc import Iterator
from itertools import chain
from xml.parsers.expat import ErrorString, ExpatError

from monitoring.hosts import Target, normalise_host
from monitoring.ports import parse_port
from portchecks.inventory.importing.entries import Diagnostics, Entry, ImportRefused
from portchecks.inventory.importing.packing import PackedList
from portchecks.inventory.importing.readers.foreign import Collector
from portchecks.inventory.importing.readers.trees import MAX_VALUES
from portchecks.inventory.importing.readers.xml_stream import Element, elements
from portchecks.inventory.importing.text import Text

GREPABLE = re.compile(r"^(# Nmap \S+ scan|(Timestamp: \d+\s+)?Host: \S+ \()", re.MULTILINE)
_HOST_WITH_PORTS = re.compile(r"Host: (\S+) \([^)]*\)\s+Ports: (.*)")
_PORT = re.compile(r"(?<![\w/])(\d+)/([a-z|]+)/([a-z]+)/")
_EXPECTED = {"open": "open", "closed": "closed", "filtered": "closed", "closed|filtered": "closed"}


def read_xml(text: Text, diagnostics: Diagnostics) -> Iterator[Entry]:
    if text.count("<") > MAX_VALUES // 2:
        raise ImportRefused.because(f"The file has more than {MAX_VALUES // 2:,} XML tags.")
    collector = Collector(diagnostics)
    pieces = text.pieces()
    encoded = map(str.encode, chain([next(pieces).lstrip()], pieces))
    try:
        for host, port, protocol, state in _ports(elements(encoded, "utf-8")):
            yield from found_port(None, host, port, protocol, state, collector, diagnostics)
    except ExpatError as error:
        cause = f"The XML is broken or cut short: {ErrorString(error.code)}."
        raise ImportRefused.because(cause, error.lineno) from None


def read_grepable(text: Text, diagnostics: Diagnostics) -> Iterator[Entry]:
    """The name in brackets may be a PTR record, so the address is used."""
    collector = Collector(diagnostics)
    for number, line in enumerate(text.lines(), start=1):
        # A search would start anew at each "Host:" of a line that never closes its brackets.
        if found := _HOST_WITH_PORTS.match(line, max(0, line.find("Host: "))):
            for port, state, protocol in _PORT.findall(found[2]):
                yield from found_port(
                    number, found[1], port, protocol, state, collector, diagnostics
                )


def found_port(
    line: int | None,
    host: str,
    port: str,
    protocol: str,
    state: str,
    collector: Collector,
    diagnostics: Diagnostics,
) -> Iterator[Entry]:
    # One host stands for many ports, so no more of it is copied than a note shows.
    if protocol != "tcp":
        collector.skip(line, f"{host[:100]} {port}/{protocol}", "it is not TCP")
    elif state not in _EXPECTED:
        collector.skip(line, f"{host[:100]} {port}/tcp", f"its state is {state}")
    else:
        try:
            target = Target(normalise_host(host), parse_port(port))
        except ValueError as error:
            diagnostics.problem(line, str(error))
        else:
            yield from collector.check(line, target, expected=_EXPECTED[state])


def _ports(found: Iterator[Element]) -> Iterator[tuple[str, str, str, str]]:
    """The host, number, protocol and state of each."""
    host, state = _Host(), ""
    for parent, name, attributes, _ in found:
        match parent, name:
            case "", root if root != "nmaprun":
                raise ImportRefused.because("This XML is not nmap's.")
            case "port", "state":
                state = attributes.get("state", "")
            case "ports", "port":
                port = attributes.get("portid", ""), attributes.get("protocol", ""), state
                host.ports.append(port)
                state = ""
            case _, "host" | "hosthint":
                if name == "host":
                    yield from host.found_ports()
                host = _Host()
            case _:
                host.learn(parent, name, attributes)


class _Host:
    def __init__(self) -> None:
        self.ports = PackedList[tuple[str, str, str]]()
        self._typed_name: str | None = None
        self._address: str | None = None
        self._is_down = False

    def learn(self, parent: str, name: str, attributes: dict[str, str]) -> None:
        match parent, name:
            case "hostnames", "hostname" if attributes.get("type") == "user":
                self._typed_name = self._typed_name or attributes.get("name", "")
            case "host", "address" if attributes.get("addrtype") != "mac":
                self._address = self._address or attributes.get("addr", "")
            case "host", "status" if attributes.get("state") == "down":
                self._is_down = True

    def found_ports(self) -> Iterator[tuple[str, str, str, str]]:
        # The name that was typed says what was meant. A PTR record may point anywhere.
        name = self._address if self._typed_name is None else self._typed_name
        if name is not None and not self._is_down:
            yield from ((name, *port) for port in self.ports)
