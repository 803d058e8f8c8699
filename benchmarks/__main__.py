"""Measure the real product against its targets. Exits 1 if one is missed or a scenario fails."""

import argparse
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from rich.console import Console

from benchmarks import report
from benchmarks.fleet import running_fleet
from benchmarks.progress import Steps
from benchmarks.run import CEILING_STEPS, Options, Run
from benchmarks.scenarios import SCENARIOS, soak


def main() -> int:
    names, options = _parse_arguments()
    console = Console(highlight=False, width=None if sys.stdout.isatty() else 120, soft_wrap=True)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    fell_short = []
    try:
        while names:
            name = _choose(names, options)
            names.remove(name)
            if not _run_scenario(name, options, console):
                fell_short.append(name)
    except KeyboardInterrupt:
        console.print("Interrupted. Everything that it started has stopped.")
        return 130
    console.print(f"Fell short: {', '.join(fell_short)}." if fell_short else "Every target met.")
    return bool(fell_short)


def _choose(names: list[str], options: Options) -> str:
    """The soak needs a turn of the hour, so the others run while it would only wait."""
    if "soak" in names and not soak.seconds_to_wait(options):
        return "soak"
    return next((name for name in names if name != "soak"), "soak")


def _run_scenario(name: str, options: Options, console: Console) -> bool:
    about = {"scenario": name, **report.describe_run()}
    steps = Steps(console, name)
    folder = Path(tempfile.mkdtemp(prefix=f"portchecks-bench-{name}-"))
    try:
        with running_fleet(folder / "sightings") as fleet:
            about["fleet_real_time"] = fleet.real_time
            result = SCENARIOS[name](Run(options, steps, fleet, folder))
        report.show(console, name, result)
        report.save(folder / f"{name}.json", about, result)
        if not options.is_smoke:
            report.save(report.RESULTS / f"{name}.json", about, result)
    except Exception:  # The scenarios that follow are still worth their time.
        console.print_exception(max_frames=6, extra_lines=0)
        return False
    finally:
        if options.keep:
            steps.say(f"kept {folder}")
        else:
            shutil.rmtree(folder)
    return result.met


def _interrupt(*_: object) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)  # A second one must not cut the clean-up short.
    raise KeyboardInterrupt


def _parse_arguments() -> tuple[list[str], Options]:
    listing = (f"  {name:21}{scenario.__doc__}" for name, scenario in SCENARIOS.items())
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="\n".join(["scenarios:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="SCENARIO", help="default: all")
    parser.add_argument(
        "--scale", type=positive, default=1, help="smoke run, not stored: this share of the checks"
    )
    parser.add_argument(
        "--seconds",
        type=positive,
        help="smoke run, not stored: measure for this long; under 120, on ten-second checks",
    )
    parser.add_argument(
        "--steps",
        type=counts,
        default=CEILING_STEPS,
        help="the ceiling's numbers of checks (default: 200k,300k,400k,500k)",
    )
    parser.add_argument("--keep", action="store_true", help="keep the scratch folder and logs")
    given = vars(parser.parse_args())
    names = list(dict.fromkeys(given.pop("names") or SCENARIOS))
    if unknown := [name for name in names if name not in SCENARIOS]:
        parser.error(f"no scenario named {unknown[0]}; choose from {', '.join(SCENARIOS)}")
    return names, Options(**given)


def positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise ValueError(text)
    return float(text)


def counts(text: str) -> list[int]:
    return sorted({int(positive(word.replace("k", "e3"))) for word in text.split(",")})


if __name__ == "__main__":
    sys.exit(main())
