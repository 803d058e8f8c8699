"""masscan's list (-oL) and JSON (-oJ) output. Banners give nothing."""

import re
from collections.abc import Iterator
from typing import Any

from portchecks.inventory.importing.entries import Diagnostics, Entry, ImportRefused
from portchecks.inventory.importing.readers.foreign import Collector
from portchecks.inventory.importing.readers.json_tree import WINDOW, Cursor
from portchecks.inventory.importing.readers.nmap import found_port
from portchecks.inventory.importing.text import Text

LIST = re.compile(r"^(#masscan|(open|closed)[ \t]+\w+[ \t]+\d+[ \t]+\S+)", re.MULTILINE)
JSON = re.compile(r'[\s\[]*\{\s*"(ip|ports|timestamp)"\s*:')
# Its JSON is often invalid as a whole: stray commas, no closing bracket, an unquoted last record.
# A repeated group would cost memory for each repeat, so `Cursor.skip` does the repeating.
_BETWEEN_RECORDS = re.compile(r"[\s,\[\]]+|\{finished: 1\}")


def read_list(text: Text, diagnostics: Diagnostics) -> Iterator[Entry]:
    collector = Collector(diagnostics)
    for number, line in enumerate(text.lines(), start=1):
        match line.split():
            case ["open" | "closed" as state, protocol, port, host, *_]:
                yield from found_port(number, host, port, protocol, state, collector, diagnostics)
            case [first, *_] if first != "banner" and not first.startswith("#"):
                diagnostics.problem(number, "This is not a line of masscan's.")


def read_json(text: Text, diagnostics: Diagnostics) -> Iterator[Entry]:
    collector, cursor = Collector(diagnostics), Cursor(text)
    while cursor.skip(_BETWEEN_RECORDS):
        line = cursor.line
        try:
            record: Any = cursor.decode()
            ports = [
                (str(record["ip"]), str(port["port"]), str(port["proto"]), str(port["status"]))
                for port in record.get("ports", [])
                if "status" in port
            ]
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            too_long = "" if cursor.sees_the_end else f", or has over {WINDOW:,} characters"
            cause = f"This is not a whole record of masscan's{too_long}."
            raise ImportRefused.because(cause, line) from None
        for port in ports:
            yield from found_port(line, *port, collector, diagnostics)
