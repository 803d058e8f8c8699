"""Line charts as SVG paths, drawn on the server so that pages need no script for them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

WIDTH, HEIGHT = 1000, 100


class Series(NamedTuple):
    name: str
    path: str


@dataclass(frozen=True)
class Chart:
    title: str
    unit: str
    start: datetime
    end: datetime
    top: float
    highest: float
    lines: list[Series]

    @property
    def is_empty(self) -> bool:
        return not any(line.path for line in self.lines)


def line_chart(
    title: str,
    unit: str,
    period: tuple[datetime, datetime],
    series: Mapping[str, list[float | None]],
) -> Chart:
    """Each series has one value for each equal step of the period. None leaves a gap."""
    highest = max((v for values in series.values() for v in values if v is not None), default=0)
    top = _round_up(highest)
    lines = [Series(name, _path(values, top)) for name, values in series.items()]
    return Chart(title, unit, *period, top, highest, lines)


def _round_up(value: float) -> float:
    if value <= 0:
        return 10
    power = 10.0 ** math.floor(math.log10(value))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= value)


def _path(values: list[float | None], top: float) -> str:
    """Steps, not slopes: a value holds for its whole step, and a lone one stays visible."""
    commands, drawing = [], False
    for index, value in enumerate(values):
        if value is not None:
            left, right = (WIDTH * edge / len(values) for edge in (index, index + 1))
            y = HEIGHT * (1 - value / top)
            commands.append(f"V{y:.1f}" if drawing else f"M{left:.1f} {y:.1f}")
            commands.append(f"H{right:.1f}")
        drawing = value is not None
    return "".join(commands)
