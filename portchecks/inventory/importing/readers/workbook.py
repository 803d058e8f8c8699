"""The first sheet of an xlsx workbook that has a header."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

import openpyxl

from portchecks.inventory.importing.entries import (
    MAX_CHECKS_PER_FILE,
    Diagnostics,
    Entry,
    ImportRefused,
)
from portchecks.inventory.importing.readers.columns import is_header
from portchecks.inventory.importing.readers.table import HEADER_WITHIN_ROWS, Row, read_table

MAX_UNPACKED_MB = 250
# Sheets are streamed, but every other part is read whole.
_MAX_PART_MB = 30
_MAX_RATIO = 100
_MAX_COLUMNS = 60


def read_workbook(data: bytes, diagnostics: Diagnostics) -> Iterator[Entry]:
    try:
        _refuse_bombs(data)
        with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions.
            sheets = openpyxl.load_workbook(
                io.BytesIO(data), read_only=True, data_only=True
            ).worksheets
        headed = [sheet for sheet in sheets if _has_header(sheet)]
        for other in headed[1:]:
            diagnostics.note(
                None, f"Skipped the sheet {other.title}: only the first with a header is read."
            )
        yield from read_table(_rows((headed or sheets)[0]), diagnostics)
    except ImportRefused:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise ImportRefused.because(
            f"The file is not a readable xlsx workbook ({type(error).__name__}). Save it as CSV."
        ) from None


def _refuse_bombs(data: bytes) -> None:
    """By the declared sizes, past which zipfile reads nothing."""
    parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
    unpacked = sum(part.file_size for part in parts)
    whole = sum(part.file_size for part in parts if not part.filename.startswith("xl/worksheets/"))
    allowed = min(MAX_UNPACKED_MB << 20, max(5 << 20, _MAX_RATIO * len(data)))
    if unpacked > allowed or whole > _MAX_PART_MB << 20:
        raise ImportRefused.because(
            f"The workbook unpacks to {unpacked >> 20:,} MB. Save it as CSV."
        )


def _has_header(sheet: Any) -> bool:
    return any(is_header(row.cells) for row in islice(_rows(sheet), HEADER_WITHIN_ROWS))


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs declare them wrongly.
    for number, cells in enumerate(
        sheet.iter_rows(max_col=_MAX_COLUMNS, values_only=True), start=1
    ):
        if number > 3 * MAX_CHECKS_PER_FILE:
            raise ImportRefused.because("The sheet has more rows than any spreadsheet can.")
        texts = ["" if cell is None else str(cell) for cell in cells]
        while texts and not texts[-1]:
            texts.pop()
        yield Row(number, texts)
