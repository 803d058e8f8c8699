"""How well the guarantee held for one team."""

from typing import NamedTuple

from django.db.models import Sum

from monitoring.clock import now_ms
from monitoring.lateness import ON_TIME_MS, percentile
from monitoring.state import HOUR_MS
from portchecks.accounts.models import Team
from portchecks.probing.models import Punctuality


class Record(NamedTuple):
    on_time: int
    late: int
    missed: int
    p99_ms: int | None

    @property
    def percent_on_time(self) -> float | None:
        """Rounded down, so that it says 100 only if every probe was on time."""
        slots = self.on_time + self.late + self.missed
        return self.on_time * 10_000 // slots / 100 if slots else None


def team_punctuality(team: Team, hours: int) -> Record:
    rows = Punctuality.objects.filter(team=team, hour__gte=now_ms() // HOUR_MS - hours)
    slots = dict(rows.values_list("bucket_ms").annotate(Sum("slots")))
    missed = slots.pop(Punctuality.MISSED, 0)
    on_time = sum(count for bound, count in slots.items() if bound <= ON_TIME_MS)
    return Record(on_time, sum(slots.values()) - on_time, missed, percentile(slots, 0.99))
