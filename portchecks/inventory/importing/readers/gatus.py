"""The TCP endpoints of a Gatus configuration."""

import re
from collections.abc import Iterator
from typing import Any

from monitoring.hosts import parse_target
from portchecks.inventory.importing.entries import Diagnostics, Entry, short_enough
from portchecks.inventory.importing.readers.foreign import Collector
from portchecks.inventory.importing.readers.trees import as_list, line_of, mappings, text_of

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400}
_DURATION = re.compile(r"(\d{1,9}(?:\.\d{1,9})?)(ms|s|m|h|d)")
_MUST_NOT_CONNECT = {"[connected]==false", "[connected]!=true"}


def read(tree: dict[str, Any], diagnostics: Diagnostics) -> Iterator[Entry]:
    collector = Collector(diagnostics)
    for item in mappings(tree, "endpoints"):
        try:
            yield from _read_endpoint(item, collector)
        except ValueError as error:
            diagnostics.problem(line_of(item), str(error))


def _read_endpoint(item: dict[str, Any], collector: Collector) -> Iterator[Entry]:
    line, name, url = line_of(item), text_of(item.get("name")), text_of(item.get("url"))
    # A URL may hold credentials, so a note names the endpoint instead.
    if "$" in url:
        collector.skip(line, name, "its URL uses an environment variable")
    elif not url.lower().startswith("tcp://"):
        collector.skip(line, name, "it is not a tcp:// endpoint")
    elif not (target := parse_target(url)).port:
        raise ValueError(f"{target.host} has no port.")
    else:
        conditions = map(text_of, as_list(item.get("conditions")))
        is_closed = any("".join(each.lower().split()) in _MUST_NOT_CONNECT for each in conditions)
        yield from collector.check(
            line,
            target,
            _seconds(text_of(item.get("interval")) or "60s"),
            label=name,
            expected="closed" if is_closed else "open",
            paused=text_of(item.get("enabled")).lower() in {"false", "no", "off"},
        )


def _seconds(text: str) -> float:
    if _DURATION.sub("", short_enough(text)):
        raise ValueError(f"{text[:40]!r} is not a duration such as 5m or 1h30m.")
    return sum(float(number) * _UNITS[unit] for number, unit in _DURATION.findall(text))
