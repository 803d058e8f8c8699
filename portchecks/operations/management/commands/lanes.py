import json
from collections.abc import Iterator
from typing import Any

from django.core.management import BaseCommand, CommandParser

from monitoring.clock import now_ms
from monitoring.formatting import span
from portchecks.operations.health import LaneHealth, lane_health
from portchecks.operations.health.failures import recent_failures
from portchecks.operations.memory_plan import configured_lanes, plan_for_all, plan_for_worker


class Command(BaseCommand):
    help = "Show each lane's health. Exits 1 if a lane is unhealthy."
    requires_system_checks = ("lanes",)

    def add_arguments(self, parser: CommandParser) -> None:
        form = parser.add_mutually_exclusive_group()
        form.add_argument("--json", action="store_true", help="print a list of objects")
        form.add_argument(
            "--plan", action="store_true", help="print the memory plan; exits 1 if it cannot fit"
        )
        parser.add_argument(
            "--hours", type=float, default=1, help="how far back failures are shown (default: 1)"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if options["plan"]:
            plan = plan_for_all()
            self.stdout.write(f"Under `up`:\n{plan}\n\nEach worker on its own:")
            for lane in configured_lanes():
                alone = plan_for_worker(lane)
                self.stdout.write(
                    f"  {lane.queue:22}needs {alone.needed_mb} MB, at most {alone.ceiling_mb} MB"
                )
            all_well = plan.fits
        else:
            lanes = lane_health()
            if options["json"]:
                self.stdout.write(json.dumps([lane.as_json() for lane in lanes], indent=2))
            else:
                self._describe(lanes, options["hours"])
            all_well = all(lane.healthy for lane in lanes)
        if not all_well:
            raise SystemExit(1)

    def _describe(self, lanes: list[LaneHealth], hours: float) -> None:
        for lane in lanes:
            state = self.style.SUCCESS("healthy") if lane.healthy else self.style.ERROR("UNHEALTHY")
            self.stdout.write(f"{lane.queue}: {state}")
            for problem in lane.problems:
                self.stdout.write(f"  ! {problem}")
            for throttled in lane.facts.work.throttled_teams:
                self.stdout.write(f"  - {throttled.sentence}")
            for label, text in _figures(lane):
                self.stdout.write(f"  {label:10}{text}")
            self.stdout.write("")
        groups, now = recent_failures(hours), now_ms()
        self.stdout.write(f"Failures in the last {hours:g} h:{'' if groups else ' none'}")
        for times, first_ms, latest in groups:
            first, last = span((now - first_ms) / 1000), span((now - latest.at_ms) / 1000)
            self.stdout.write(
                f"  {times} x {latest.get_cause_display()}, first {first} ago, last {last} ago\n"
                f"    {latest.sentence}"
            )


def _figures(lane: LaneHealth) -> Iterator[tuple[str, str]]:
    facts, work = lane.facts, lane.facts.work
    yield (
        work.unit,
        f"{work.waiting:,} waiting (the oldest for {span(work.oldest_wait_seconds)}), "
        f"{work.running:,} running, {work.scheduled:,} scheduled",
    )
    yield (
        "a second",
        f"{work.arrivals_per_second:,g} arrive, {work.completions_per_second:,g} complete: "
        f"{facts.trend}",
    )
    if work.lateness_p99_ms is not None:
        yield (
            "lateness",
            f"p50 within {work.lateness_p50_ms:,} ms, p99 within {work.lateness_p99_ms:,} ms, "
            f"{work.missed:,} slots missed in 5 min",
        )
    if facts.last_tick_seconds is not None:
        yield "beat", f"last tick {span(facts.last_tick_seconds)} ago"
    for worker in facts.workers:
        as_of = f", as of {span(worker.report_age_seconds)} ago" if worker.is_report_late else ""
        yield (
            "worker",
            f"{worker.name}: up {span(worker.uptime_seconds)}, {len(worker.tasks)} of "
            f"{worker.processes} processes busy, {worker.process_restarts} replaced, "
            f"{worker.memory_mb} MB{as_of}",
        )
    yield "starts", f"{facts.worker_starts_last_day} in the last day"
