"""What the readers of other tools' files share. What does not fit is reported, not refused."""

from collections.abc import Iterator

from monitoring.hosts import Target, endpoint
from monitoring.intervals import INTERVALS, SPELLINGS
from portchecks.inventory.importing.entries import Diagnostics, Entry
from portchecks.inventory.validation import MAX_LABEL_LENGTH, Fields


class Collector:
    def __init__(self, diagnostics: Diagnostics) -> None:
        self._diagnostics = diagnostics
        self._expected: dict[str, str] = {}  # By endpoint.

    def check(
        self, line: int | None, target: Target, seconds: float | None = None, **options: object
    ) -> Iterator[Entry]:
        """Those tools may watch a port twice. The first counts, unless their states differ."""
        fields: Fields = dict(options)
        where = endpoint(target.host, target.port or 0)
        if self._expected.get(where) == fields.get("expected", "open"):
            self.skip(line, where, "it is listed already")
            return
        self._expected[where] = fields.get("expected", "open")
        if "label" in fields:
            fields["label"] = _one_line(fields["label"], MAX_LABEL_LENGTH)
        if seconds is not None:
            fields["interval"] = max((i for i in INTERVALS if i <= seconds), default=INTERVALS[0])
            if fields["interval"] != seconds:
                formatted = SPELLINGS[fields["interval"]]
                self._diagnostics.note(
                    line, f"{where}: the interval of {seconds:g} s was changed to {formatted}."
                )
        yield Entry(line, {"host": target.host}, [target.port or 0], fields)

    def skip(self, line: int | None, what: str, why: str) -> None:
        self._diagnostics.note(line, f"Skipped {_one_line(what, 100)}: {why}.")


def _one_line(text: str, length: int) -> str:
    return " ".join(text.split(maxsplit=length)[:length])[:length]
