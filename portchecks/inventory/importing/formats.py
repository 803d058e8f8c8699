"""Picks the reader for a file, by its content."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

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
    json_tree,
    kuma,
    masscan,
    nmap,
    own_yaml,
    plain,
    trees,
    workbook,
    xlsx,
    yaml_tree,
)
from portchecks.inventory.importing.text import Text

MAX_FILE_BYTES = MAX_FILE_MB * 2**20
# A pattern that starts at each line must not cross lines there, or blank ones take quadratic time.
_YAML = re.compile(
    r"^(?:servers|endpoints|profiles|maintenance):(?:\s|$)|^[^\S\n]*-\s+\{?(?:targets|labels):",
    re.MULTILINE,
)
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
    if data.startswith(xlsx.SIGNATURE):
        return workbook.read_workbook(data, diagnostics)
    return _read_text(Text(data), diagnostics, setup)


def _read_text(text: Text, diagnostics: Diagnostics, setup: Setup) -> Iterator[Entry]:
    start = text.start().replace("\r", "\n")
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
        return _read_tree(json_tree.load_json(text), diagnostics, setup)
    if _YAML.search(start):
        return _read_tree(yaml_tree.load_yaml(text), diagnostics, setup)
    if plain.looks_like_it(start):
        return plain.read_lines(text, diagnostics)
    return delimited.read_delimited(text, diagnostics)  # It says what a header should look like.


def _read_tree(tree: object, diagnostics: Diagnostics, setup: Setup) -> Iterator[Entry]:
    if trees.is_list(tree):
        return file_sd.read(tree, diagnostics)
    if isinstance(tree, dict) and "monitorList" in tree:
        return kuma.read_monitors(trees.mappings(tree, "monitorList"), diagnostics)
    if isinstance(tree, dict) and "endpoints" in tree:
        return gatus.read(tree, diagnostics)
    if isinstance(tree, dict) and "servers" in tree:
        return own_yaml.read(tree, diagnostics, setup)
    raise ImportRefused.because("The file has no list of servers, endpoints, monitors or targets.")
