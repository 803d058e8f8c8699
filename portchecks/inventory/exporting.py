"""Writes a team's checks in a form that an import reads back unchanged."""

import csv
import io
from collections.abc import Callable, Iterator

from django.http import HttpResponse

from portchecks.accounts.models import Team
from portchecks.bulk import chunks
from portchecks.inventory.exporting_yaml import export_yaml
from portchecks.inventory.formatting import format_value
from portchecks.inventory.models import Check
from portchecks.inventory.spreadsheets import guard

_SOURCES = {
    "server": "server__name",
    "host": "server__host",
    "port": "port",
    "expected": "expected",
    "interval": "interval",
    "label": "label",
    "timeout": "timeout",
    "confirmations": "confirmations",
    "paused": "paused",
    "family": "server__family",
}


def export_csv(team: Team) -> Iterator[str]:
    """The file in chunks, ordered by server name and port."""
    # Sorted here, because each database has its own collation.
    checks = sorted(Check.objects.of(team).values_list(*_SOURCES.values()))
    yield ",".join(_SOURCES) + "\n"
    for chunk in chunks(checks):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            [
                guard(format_value(field, value))
                for field, value in zip(_SOURCES, check, strict=True)
            ]
            for check in chunk
        )
        yield text.getvalue()


EXPORTERS: dict[str, Callable[[Team], Iterator[str]]] = {"csv": export_csv, "yaml": export_yaml}
MEDIA_TYPES = {"csv": "text/csv", "yaml": "application/yaml"}


def download(team: Team, form: str) -> HttpResponse:
    return HttpResponse(
        EXPORTERS[form](team),
        content_type=f"{MEDIA_TYPES[form]}; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="{team.slug}.{form}"'},
    )
