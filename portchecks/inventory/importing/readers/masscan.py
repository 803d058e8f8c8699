"""masscan's list (-oL) and JSON (-oJ) output. Banners give nothing."""

import json
import re
from collections.abc import Iterator

from portchecks.inventory.importing.entries import Diagnostics, Entry, ImportRefused
from portchecks.inventory.importing.readers.delimited import lines_of
from portchecks.inventory.importing.readers.foreign import Collector
from portchecks.inventory.importing.readers.nmap import found_port

LIST = re.compile(r"^(#masscan|(open|closed)[ \t]+\w+[ \t]+\d+[ \t]+\S+)", re.MULTILINE)
JSON = re.compile(r'[\s\[]*\{\s*"(ip|ports|timestamp)"\s*:')
# Its JSON is often invalid as a whole: stray commas, no closing bracket, an unquoted last record.
_BETWEEN_RECORDS = re.compile(r"(?:[\s,\[\]]|\{finished: 1\})*")


def read_list(text: str, diagnostics: Diagnostics) -> Iterator[Entry]:
    collector = Collector(diagnostics)
    for number, line in enumerate(lines_of(text), start=1):
        match line.split():
            case ["open" | "closed" as state, protocol, port, host, *_]:
                yield from found_port(number, host, port, protocol, state, collector, diagnostics)
            case [first, *_] if first != "banner" and not first.startswith("#"):
                diagnostics.problem(number, "This is not a line of masscan's.")


def read_json(text: str, diagnostics: Diagnostics) -> Iterator[Entry]:
    collector, decoder, at, line = Collector(diagnostics), json.JSONDecoder(), 0, 1
    while (gap := _BETWEEN_RECORDS.match(text, at)) and gap.end() < len(text):
        line += text.count("\n", at, gap.end())
        try:
            record, at = decoder.raw_decode(text, gap.end())
            ports = [
                (str(record["ip"]), str(port["port"]), str(port["proto"]), str(port["status"]))
                for port in record.get("ports", [])
                if "status" in port
            ]
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise ImportRefused.because("This is not a whole record of masscan's.", line) from None
        for port in ports:
            yield from found_port(line, *port, collector, diagnostics)
        line += text.count("\n", gap.end(), at)
