"""Figures beside their targets: on the terminal, and as JSON in benchmarks/results/."""

import json
import platform
import subprocess
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import psutil
from rich import box
from rich.console import Console
from rich.table import Table

from benchmarks.punctuality import Punctuality

RESULTS = Path(__file__).parent / "results"
DISTURBED_PERCENT = 5


@dataclass(frozen=True)
class Figure:
    name: str
    value: float | None
    unit: str = ""
    at_most: float | None = None
    at_least: float | None = None

    @property
    def met(self) -> bool | None:
        """None if there is no target. A figure that could not be measured misses its target."""
        if self.at_most is not None:
            return self.value is not None and self.value <= self.at_most
        if self.at_least is not None:
            return self.value is not None and self.value >= self.at_least
        return None

    def cells(self) -> tuple[str, str, str, str]:
        sign, limit = ("≥", self.at_least) if self.at_most is None else ("≤", self.at_most)
        return (
            self.name,
            "none" if self.value is None else self._spell(self.value),
            "" if limit is None else self._spell(limit, f"{sign} "),
            {None: "", True: "[green]met", False: "[red]missed"}[self.met],
        )

    def _spell(self, value: float, sign: str = "") -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return f"{sign}{value:,} {self.unit}"


@dataclass
class Result:
    figures: list[Figure] = field(default_factory=list)
    # `Meter.summary` of each measured window.
    usage: dict[str, dict[str, Any]] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def met(self) -> bool:
        return all(figure.met is not False for figure in self.figures)

    def add(self, name: str, value: float | None, unit: str = "", **target: float | None) -> None:
        self.figures.append(Figure(name, value, unit, **target))

    def add_punctuality(self, label: str, seen: Punctuality, p99_ms: float | None = None) -> None:
        """A target for the p99 also allows no missed or doubled probe."""
        allowed = None if p99_ms is None else 0
        self.add(f"{label}: p99 error", seen.p99_ms, "ms", at_most=p99_ms)
        self.add(f"{label}: missed", seen.missed, at_most=allowed)
        self.add(f"{label}: doubled", seen.doubled, at_most=allowed)
        self.details.setdefault("punctuality", {})[label] = asdict(seen)

    def add_usage(self, label: str, usage: dict[str, Any], memory_mb: float | None = None) -> None:
        self.add(f"{label}: CPU", usage["cpu_percent_of_core"], "% of a core")
        if usage["cpu_ms_per_probe"] is not None:
            self.add(f"{label}: CPU per probe", usage["cpu_ms_per_probe"], "ms")
        self.add(f"{label}: memory", usage["peak_pss_mb"], "MB", at_most=memory_mb)
        self.usage[label] = usage


def show(console: Console, scenario: str, result: Result) -> None:
    table = Table(scenario, "Measured", "Target", "", box=box.SIMPLE_HEAD)
    for figure in result.figures:
        table.add_row(*figure.cells())
    console.print(table)
    for label, usage in result.usage.items():
        parts = (
            f"{part} {cpu}% {usage['pss_mb_by_part'].get(part, 0)} MB"
            for part, cpu in usage["cpu_percent_by_part"].items()
        )
        machine = usage["machine_percent"]
        disturbed = machine["others"] + machine["steal"] > DISTURBED_PERCENT
        console.print(f"  {label}, by part: {', '.join(parts)}")
        console.print(
            f"  {label}, the machine: {', '.join(f'{use} {machine[use]}%' for use in machine)}",
            "[yellow]This run was disturbed." if disturbed else "",
        )


def describe_run() -> dict[str, Any]:
    """Call it before the run, which takes long enough for the checkout to move on."""
    git = ["git", "-C", str(RESULTS.parent)]
    commit = subprocess.check_output([*git, "rev-parse", "--short", "HEAD"], text=True).strip()
    changes = subprocess.check_output([*git, "status", "--porcelain", "--", ":/*.py"])
    cpuinfo = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(": ")[2] for line in cpuinfo if line.startswith("model name"))
    return {
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "commit": commit + ("-dirty" if changes else ""),
        "hardware": {
            "cpu": next(models, platform.machine()),
            "cores": psutil.cpu_count(),
            "memory_gb": round(psutil.virtual_memory().total / 2**30, 1),
            "kernel": platform.release(),
            "python": platform.python_version(),
        },
    }


def save(path: Path, about: dict[str, Any], result: Result) -> None:
    figures = [
        {key: value for key, value in asdict(figure).items() if value not in (None, "")}
        | {"value": figure.value, "met": figure.met}
        for figure in result.figures
    ]
    document = {**about, "figures": figures, "usage": result.usage, **result.details}
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(document, indent=1) + "\n")
