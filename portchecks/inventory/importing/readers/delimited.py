"""Reads CSV, whichever separator it was saved with."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from portchecks.inventory.importing.entries import (
    MAX_CHECKS_PER_FILE,
    Diagnostics,
    Entry,
    ImportRefused,
)
from portchecks.inventory.importing.readers.columns import count_known, is_header
from portchecks.inventory.importing.readers.table import HEADER_WITHIN_ROWS, Row, read_table

_SEPARATORS = ",;\t|"
# Room for an empty line after every check.
_MAX_LINES = 2 * (MAX_CHECKS_PER_FILE + HEADER_WITHIN_ROWS)
_MAX_LINE_LENGTH = 100_000
_LINE = re.compile(r"[^\r\n]+(?:\r*\n|\r)?|\r\n?|\n")


def read_delimited(text: str, diagnostics: Diagnostics) -> Iterator[Entry]:
    if max(text.count("\n"), text.count("\r")) > _MAX_LINES:
        raise ImportRefused.because(
            f"The file has too many lines. The limit is {MAX_CHECKS_PER_FILE:,} checks."
        )
    return read_table(_rows(text, _separator(text), diagnostics), diagnostics)


def has_header(start: str) -> bool:
    separator = _separator(start)
    filled = filter(str.strip, start.splitlines())
    return any(is_header(line.split(separator)) for line in islice(filled, HEADER_WITHIN_ROWS))


def _separator(text: str) -> str:
    """The one that splits some early line into the most column names."""
    lines = list(
        islice(filter(str.strip, text[:_MAX_LINE_LENGTH].splitlines()), HEADER_WITHIN_ROWS)
    )
    return max(
        _SEPARATORS,
        key=lambda separator: max(
            (count_known(line.split(separator)) for line in lines), default=0
        ),
    )


def lines_of(text: str) -> Iterator[str]:
    for number, line in enumerate(_LINE.finditer(text), start=1):
        if line.end() - line.start() > _MAX_LINE_LENGTH:
            raise ImportRefused.because(f"It has over {_MAX_LINE_LENGTH:,} characters.", number)
        if number > 2 * _MAX_LINES:
            raise ImportRefused.because("The file has too many lines.")
        yield line[0]


def _rows(text: str, separator: str, diagnostics: Diagnostics) -> Iterator[Row]:
    # The strict mode of csv would refuse a space after a quote. The lenient one lets an open
    # quote swallow the rest of the file, which shows as a row that ends only when the lines do.
    ran_out = False

    def lines() -> Iterator[str]:
        nonlocal ran_out
        yield from lines_of(text)
        ran_out = True

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if ran_out:
                break
            yield Row(line, cells)
            line = reader.line_num + 1
        else:
            return
    except csv.Error:
        pass  # The open quote ran into csv's limit on a cell.
    diagnostics.problem(line, 'A quote (") opens here and is never closed.')
