"""When a maintenance window is in force. It starts by the wall clock, and lasts by elapsed time."""

import calendar
from collections.abc import Collection
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum
from typing import NamedTuple
from zoneinfo import ZoneInfo


class Repeat(StrEnum):
    ONCE = "once"
    DAILY = "daily"
    WEEKLY = "weekly"
    MONTHLY = "monthly"


class Period(NamedTuple):
    start: datetime
    end: datetime


class Recurrence(NamedTuple):
    first_day: date
    at: time
    minutes: int
    zone: str
    repeat: str = Repeat.ONCE
    weekdays: Collection[int] = ()  # Monday is 0. Empty means the first day's.

    def end_of_current(self, now: datetime) -> datetime | None:
        """None if it is not in force."""
        length, today = timedelta(minutes=self.minutes), now.astimezone(ZoneInfo(self.zone)).date()
        days = (today - timedelta(days=back) for back in range(length.days + 3))
        starts = (self._start(day) for day in days if self._falls_on(day))
        return next((start + length for start in starts if start <= now < start + length), None)

    def next_start(self, now: datetime) -> datetime | None:
        first = max(self.first_day, now.date() - timedelta(days=1))
        days = (first + timedelta(days=ahead) for ahead in range(34))
        starts = (self._start(day) for day in days if self._falls_on(day))
        return next((start for start in starts if start > now), None)

    def periods(self, start: datetime, end: datetime) -> list[Period]:
        """Each time that it is in force between those instants, whole."""
        length = timedelta(minutes=self.minutes)
        first = (start - length).date() - timedelta(days=1)
        days = (first + timedelta(days=ahead) for ahead in range((end.date() - first).days + 2))
        starts = (self._start(day) for day in days if self._falls_on(day))
        return [Period(each, each + length) for each in starts if start - length < each <= end]

    def _start(self, day: date) -> datetime:
        """A time that summer time skips is an hour later, and one that comes twice is the first."""
        return datetime.combine(day, self.at, ZoneInfo(self.zone)).astimezone(UTC)

    def _falls_on(self, day: date) -> bool:
        if day < self.first_day:
            return False
        match self.repeat:
            case Repeat.DAILY:
                return True
            case Repeat.WEEKLY:
                return day.weekday() in (self.weekdays or [self.first_day.weekday()])
            case Repeat.MONTHLY:
                return day.day == min(
                    self.first_day.day, calendar.monthrange(day.year, day.month)[1]
                )
        return day == self.first_day
