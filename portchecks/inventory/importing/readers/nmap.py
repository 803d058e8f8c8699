"""nmap's XML (-oX) and grepable (-oG) output. Each listed port is expected as it was found."""

import io
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from monitoring.hosts import Target, normalise_host
from monitoring.ports import parse_port
from portchecks.inventory.importing.entries import Diagnostics, Entry, ImportRefused
from portchecks.inventory.importing.readers.delimited import lines_of
from portchecks.inventory.importing.readers.foreign import Collector
from portchecks.inventory.importing.readers.trees import MAX_VALUES

GREPABLE = re.compile(r"^(# Nmap \S+ scan|(Timestamp: \d+\s+)?Host: \S+ \()", re.MULTILINE)
_HOST_WITH_PORTS = re.compile(r"Host: (\S+) \([^)]*\)\s+Ports: (.*)")
_PORT = re.compile(r"(?<![\w/])(\d+)/([a-z|]+)/([a-z]+)/")
_EXPECTED = {"open": "open", "closed": "closed", "filtered": "closed", "closed|filtered": "closed"}


def read_xml(text: str, diagnostics: Diagnostics) -> Iterator[Entry]:
    if text.count("<") > MAX_VALUES // 2:
        raise ImportRefused.because(f"The file has more than {MAX_VALUES // 2:,} XML tags.")
    collector = Collector(diagnostics)
    try:
        events = ElementTree.iterparse(io.StringIO(text.lstrip()), ("start", "end"))
        if next(events)[1].tag != "nmaprun":
            raise ImportRefused.because("This XML is not nmap's.")
        for event, element in events:
            if event == "end" and element.tag == "host":
                yield from _read_host(element, collector, diagnostics)
                element.clear()
    except DefusedXmlException:
        raise ImportRefused.because("The XML defines entities, which nmap's never does.") from None
    except ParseError as error:
        cause = f"The XML is broken or cut short: {str(error).partition(':')[0]}."
        raise ImportRefused.because(cause, error.position[0]) from None


def read_grepable(text: str, diagnostics: Diagnostics) -> Iterator[Entry]:
    """The name in brackets may be a PTR record, so the address is used."""
    collector = Collector(diagnostics)
    for number, line in enumerate(lines_of(text), start=1):
        if found := _HOST_WITH_PORTS.search(line):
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
    if protocol != "tcp":
        collector.skip(line, f"{host} {port}/{protocol}", "it is not TCP")
    elif state not in _EXPECTED:
        collector.skip(line, f"{host} {port}/tcp", f"its state is {state}")
    else:
        try:
            target = Target(normalise_host(host), parse_port(port))
        except ValueError as error:
            diagnostics.problem(line, str(error))
        else:
            yield from collector.check(line, target, expected=_EXPECTED[state])


def _read_host(host: Element, collector: Collector, diagnostics: Diagnostics) -> Iterator[Entry]:
    # The name that was typed says what was meant. A PTR record may point anywhere.
    names = [each.get("name", "") for each in host.iterfind("hostnames/hostname[@type='user']")]
    names += [
        each.get("addr", "") for each in host.iterfind("address") if each.get("addrtype") != "mac"
    ]
    if not names or host.find("status[@state='down']") is not None:
        return
    for port in host.iterfind("ports/port"):
        state = "".join(each.get("state", "") for each in port.iterfind("state"))
        number, protocol = port.get("portid", ""), port.get("protocol", "")
        yield from found_port(None, names[0], number, protocol, state, collector, diagnostics)
