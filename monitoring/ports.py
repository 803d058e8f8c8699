"""Port numbers, lists and ranges as people write them."""

import re
import reprlib
import unicodedata

from monitoring.services import PORT_NAMED

MAX_PORT = 65535
MAX_PORTS = 256
_MAX_TEXT_LENGTH = 4096
# A spreadsheet writes 443.0 or 443.00. Three zeros would be a thousands separator.
_PORT = re.compile(r"0*([0-9]{1,5})(?:\.00?|,00?)?(?:\s*/\s*tcp)?", re.IGNORECASE)
_DASH = re.compile(r" ?[-\u2010-\u2015\u2212] ?")
_SEPARATORS = re.compile(r"[,;| ]+")
_THOUSANDS = re.compile(r"(?<![0-9])[0-9]{1,2}[, ]0[0-9]{2}(?![0-9])|^[1-9][, ][0-9]{3}$")


def parse_port(text: str) -> int:
    """One port, by number or by its service's name. Raises ValueError."""
    if named := PORT_NAMED.get(text.strip().lower()):
        return named
    match = _PORT.fullmatch(text.strip())
    if match and 1 <= (port := int(match[1])) <= MAX_PORT:
        return port
    if text.strip().lower().endswith("udp"):
        raise ValueError(f"{reprlib.repr(text)} is a UDP port. Portchecks probes TCP only.")
    raise ValueError(
        f"{reprlib.repr(text)} is not a port. A port is a whole number from 1 to {MAX_PORT}, "
        "or a service such as https."
    )


def parse_ports(text: str, *, limit: int = MAX_PORTS) -> list[int]:
    """The ports of "22, 80, 8000-8010", ascending and each once. Raises ValueError."""
    if len(text) > _MAX_TEXT_LENGTH:
        raise _too_many(limit)
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    if _PORT.fullmatch(text):
        return [parse_port(text)]
    if _THOUSANDS.search(text):
        raise ValueError(
            f"{reprlib.repr(text)} may be one port or two. Leave out a thousands separator, "
            "and put a comma and a space between ports."
        )
    spans = map(_span, filter(None, _SEPARATORS.split(_DASH.sub("-", text))))
    ports: list[int] = []
    # In order, so that ranges which overlap count through each port only once.
    for span in sorted(spans, key=lambda span: span.start):
        ports += range(max(span.start, ports[-1] + 1) if ports else span.start, span.stop)
        if len(ports) > limit:
            raise _too_many(limit)
    if not ports:
        raise ValueError("Enter a port, such as 443, or several, such as 22, 80, 8000-8010.")
    return ports


def _span(item: str) -> range:
    first, _, last = item.partition("-")
    if not (first and last):
        first = last = item
    span = range(parse_port(first), parse_port(last) + 1)
    if not span:
        raise ValueError(f"The range {first}-{last} runs backwards. Write {last}-{first}.")
    return span


def _too_many(limit: int) -> ValueError:
    return ValueError(f"That is too many ports. The most is {limit}.")
