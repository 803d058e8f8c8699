import io

import pytest

from portchecks.inventory.exporting import export_csv
from portchecks.inventory.importing import import_file


@pytest.fixture
def load(team):
    def load(content, into=team, **options):
        data = content.encode() if isinstance(content, str) else content
        return import_file(into, io.BytesIO(data), **options)

    return load


@pytest.fixture
def exported(team):
    """The export's lines, without its header."""
    return lambda of=team: "".join(export_csv(of)).splitlines()[1:]
