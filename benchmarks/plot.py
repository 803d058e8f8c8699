"""Draws docs/images/lanes.svg from the stored results: `python -m benchmarks.plot`."""

import json
import math
import sys
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from benchmarks.report import RESULTS

IMAGE = RESULTS.parents[1] / "docs" / "images" / "lanes.svg"
# Mid-tones, which read on white and on black. The dashes serve readers who cannot tell them apart.
_INK = "#768390"
_LINES = {
    "lanes": ("Two lanes", "#2f81f7", "none"),
    "shared-queue": ("One queue", "#e5534b", "7 3"),
    "shared-queue-double": ("One queue, twice the processes", "#b8860b", "2 3"),
}
_WIDTH, _HEIGHT = 760, 380
_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 740, 78, 330
_DECADES = ("1 ms", "10 ms", "100 ms", "1 s", "10 s", "100 s")
_TITLE = "Timing error of one-minute checks (p99, log scale)"


def draw(results: dict[str, dict[str, Any]]) -> str:
    series = {name: _points(result) for name, result in results.items()}
    times = [at for points in series.values() for at, _ in points]
    first, last = min(times), max(times)

    def x(seconds: float) -> int:
        return round(_LEFT + (_RIGHT - _LEFT) * (seconds - first) / (last - first))

    parts = [_text(_LEFT, 20, _TITLE, 'font-weight="bold" font-size="15"')]
    for power, label in enumerate(_DECADES):
        y = _y(10**power)
        parts.append(f'<path d="M{_LEFT} {y}H{_RIGHT}" stroke="{_INK}" stroke-opacity=".3"/>')
        parts.append(_text(_LEFT - 8, y + 4, label, 'text-anchor="end"'))
    parts += (
        _text(x(seconds), _BOTTOM + 18, str(seconds), 'text-anchor="middle"')
        for seconds in range(0, int(last) + 1, 20)
    )
    caption = "Seconds. A line breaks where no probe arrived. A late probe shows again a minute on."
    parts.append(_text((_LEFT + _RIGHT) // 2, _HEIGHT - 10, caption, 'text-anchor="middle"'))
    events = results["lanes"]["events"]
    for event in events:
        at = x(event["at_s"] - events[0]["at_s"])
        parts.append(f'<path d="M{at} {_TOP - 18}V{_BOTTOM}" stroke="{_INK}"/>')
        parts.append(_text(at + 6, _TOP - 7, event["what"]))
    for index, (name, points) in enumerate(series.items()):
        label, colour, dashes = _LINES[name]
        path = "".join(_strokes([(x(at), ms) for at, ms in points]))
        key = _LEFT + 130 * index
        parts.append(
            f'<path d="{path}M{key} 40h26" fill="none" stroke="{colour}" stroke-width="2" '
            f'stroke-dasharray="{dashes}" stroke-linejoin="round"/>'
        )
        parts.append(_text(key + 32, 44, label))
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        f'width="{_WIDTH}" font-family="sans-serif" font-size="13" fill="{_INK}">'
    )
    return "\n".join([opening, f"<title>{_TITLE}</title>", *parts, "</svg>\n"])


def _points(result: dict[str, Any]) -> list[tuple[float, float | None]]:
    origin = result["events"][0]["at_s"]
    return [(float(at) - origin, ms) for at, ms in result["p99_ms_at_second"].items()]


def _strokes(points: list[tuple[int, float | None]]) -> Iterator[str]:
    """The line breaks where no probe arrived at all. A lone point gets a short dash."""
    for _, stretch in groupby(points, key=lambda point: point[1] is None):
        if corners := [f"{x} {_y(ms)}" for x, ms in stretch if ms is not None]:
            yield "M" + "L".join(corners) + ("h4" if len(corners) == 1 else "")


def _y(ms: float) -> int:
    share = min(1, math.log10(max(1, ms)) / (len(_DECADES) - 1))
    return round(_BOTTOM - (_BOTTOM - _TOP) * share)


def _text(x: int, y: int, text: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}" {attributes}>{text}</text>'


def main() -> None:
    paths = {name: RESULTS / f"{name}.json" for name in _LINES}
    if absent := [name for name, path in paths.items() if not path.exists()]:
        sys.exit(f"No stored results yet. Run: python -m benchmarks {' '.join(absent)}")
    IMAGE.parent.mkdir(parents=True, exist_ok=True)
    IMAGE.write_text(draw({name: json.loads(path.read_text()) for name, path in paths.items()}))
    print(IMAGE)


if __name__ == "__main__":
    main()
