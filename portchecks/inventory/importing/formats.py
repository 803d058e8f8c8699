"""Picks the reader for a file, by its content."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import charset_normalizer

from portchecks.inventory.importing.entries import (
    MAX_FILE_MB,
    Diagnostics,
    Entry,
    ImportRefused,
    Setup,
)
from portchecks.inventory.importing.readers import (
    delimited,
    file_sd,
    gatus,
    kuma,
    masscan,
    nmap,
    own_yaml,
    plain,
    trees,
    workbook,
)

MAX_FILE_BYTES = MAX_FILE_MB * 2**20
_SNIFFED_CHARACTERS = 200_000
_YAML = re.compile(
    r"^(?:servers|endpoints|profiles|maintenance):(?:\s|$)|^\s*-\s+\{?(?:targets|labels):",
    re.MULTILINE,
)
# It comes along when text is copied from Markdown.
_FENCE = re.compile(r"^```\w*(?=\r?$)", re.MULTILINE)
_JSON = re.compile(r"\s*(?:\{|\[\s*[{\]])")


def read_entries(
    file: BinaryIO, diagnostics: Diagnostics, setup: Setup, path: Path | None
) -> Iterator[Entry]:
    data = file.read(MAX_FILE_BYTES + 1)
    if data.startswith(b"SQLite format 3\0"):
        if path is None:
            raise ImportRefused.because(
                "A database can be imported only by its path, with import_checks."
            )
        return kuma.read_database(path, diagnostics)
    if len(data) > MAX_FILE_BYTES:
        raise ImportRefused.because(f"The file is larger than the limit of {MAX_FILE_MB} MB.")
    if data.startswith(b"PK\x03\x04"):
        return workbook.read_workbook(data, diagnostics)
    return _read_text(_as_text(data), diagnostics, setup)


def _read_text(text: str, diagnostics: Diagnostics, setup: Setup) -> Iterator[Entry]:
    text = _FENCE.sub("", text)
    start = text[:_SNIFFED_CHARACTERS].replace("\r", "\n")
    if delimited.has_header(start):
        return delimited.read_delimited(text, diagnostics)
    if start.lstrip().startswith("<"):
        return nmap.read_xml(text, diagnostics)
    if nmap.GREPABLE.search(start):
        return nmap.read_grepable(text, diagnostics)
    if masscan.LIST.search(start):
        return masscan.read_list(text, diagnostics)
    if _JSON.match(start):
        if masscan.JSON.match(start):
            return masscan.read_json(text, diagnostics)
        return _read_tree(trees.load_json(text), diagnostics, setup)
    if _YAML.search(start):
        return _read_tree(trees.load_yaml(text), diagnostics, setup)
    if plain.looks_like_it(start):
        return plain.read_lines(text, diagnostics)
    return delimited.read_delimited(text, diagnostics)  # It says what a header should look like.


def _read_tree(tree: object, diagnostics: Diagnostics, setup: Setup) -> Iterator[Entry]:
    if isinstance(tree, list):
        return file_sd.read(tree, diagnostics)
    if isinstance(tree, dict) and "monitorList" in tree:
        return kuma.read_monitors(trees.mappings(tree, "monitorList"), diagnostics)
    if isinstance(tree, dict) and "endpoints" in tree:
        return gatus.read(tree, diagnostics)
    if isinstance(tree, dict) and "servers" in tree:
        return own_yaml.read(tree, diagnostics, setup)
    raise ImportRefused.because("The file has no list of servers, endpoints, monitors or targets.")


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
