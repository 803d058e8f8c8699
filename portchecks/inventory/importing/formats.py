"""Picks the reader for a file, by its content."""

from collections.abc import Iterator
from typing import BinaryIO

import charset_normalizer

from portchecks.inventory.importing.delimited import read_delimited
from portchecks.inventory.importing.entries import MAX_FILE_MB, Entry, Findings, ImportRefused

MAX_FILE_BYTES = MAX_FILE_MB * 2**20


def read_entries(file: BinaryIO, findings: Findings) -> Iterator[Entry]:
    data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise ImportRefused.because(f"The file is larger than the limit of {MAX_FILE_MB} MB.")
    return read_delimited(_as_text(data), findings)


def _as_text(data: bytes) -> str:
    # Hosts and labels are not prose, so the sample that is scored as prose is kept to one byte.
    # What decides is then the byte order mark, and whether the whole file is valid UTF-8.
    match = charset_normalizer.from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in str(match):
        raise ImportRefused.because(
            "The file is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV in UTF-8."
        )
    return str(match)
