"""The first sheet of an xlsx workbook that has a header."""

from collections.abc import Iterator
from itertools import takewhile

from portchecks.inventory.importing.entries import Diagnostics, Entry, ImportRefused
from portchecks.inventory.importing.readers.columns import is_header
from portchecks.inventory.importing.readers.table import HEADER_WITHIN_ROWS, Row, read_table
from portchecks.inventory.importing.readers.xlsx import Workbook


def read_workbook(data: bytes, diagnostics: Diagnostics) -> Iterator[Entry]:
    try:
        book = Workbook(data)
        headed = [sheet for sheet in book.sheets if _has_header(book.rows(sheet))]
        for other in headed[1:]:
            diagnostics.note(
                None, f"Skipped the sheet {other.title}: only the first with a header is read."
            )
        yield from read_table(book.rows((headed or book.sheets)[0]), diagnostics)
    except (ImportRefused, MemoryError):
        raise
    except Exception as error:  # Damage to a zip or to its XML raises errors of many kinds.
        raise ImportRefused.because(
            f"The file is not a readable xlsx workbook ({type(error).__name__}). Save it as CSV."
        ) from None


def _has_header(rows: Iterator[Row]) -> bool:
    top = takewhile(lambda row: row.line <= HEADER_WITHIN_ROWS, rows)
    return any(is_header(row.cells) for row in top)
