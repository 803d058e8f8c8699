import json
import sys
import time
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import CommandError, CommandParser
from django.db.models import Max, Q
from rich.console import Console
from rich.progress import Progress

from monitoring.lanes import SWEEPS
from monitoring.services import SERVICES
from monitoring.sweep import ALL
from portchecks.accounts.models import Team
from portchecks.inventory.management.base import TeamCommand
from portchecks.sweeps.findings import unexpected
from portchecks.sweeps.models import Sweep
from portchecks.sweeps.requests import request_sweep

_LOOK_SECONDS = 0.1
_FIRST_SIGN_SECONDS = 30


class Command(TeamCommand):
    help = "Sweep a server on the sweep lane, and wait. Exits 1 if the sweep could not finish."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--server", required=True, metavar="NAME")
        parser.add_argument(
            "--ports", default=ALL, help="a list with ranges, common, or all (default)"
        )
        parser.add_argument("--json", action="store_true")

    def handle_team(self, team: Team, options: dict[str, Any]) -> None:
        if not (server := team.servers.filter(name=options["server"].strip()).first()):
            raise CommandError(f"The team {team.slug} has no server named {options['server']!r}.")
        try:
            sweep = _wait_for(request_sweep(server, options["ports"], needs_proof=False))
        except ValidationError as refusal:
            raise CommandError(refusal.messages[0]) from None
        wrong = unexpected(sweep)
        if options["json"]:
            found = {"open": sweep.open_ports, "unexpected": wrong, "complete": not sweep.problem}
            more = {"by_address": sweep.found, "accepts_every_port": sweep.accepts_everything}
            self.stdout.write(json.dumps(found | more))
        else:
            self._describe(sweep, wrong)
        if sweep.problem:
            raise CommandError(f"The sweep is incomplete. {sweep.problem}")

    def _describe(self, sweep: Sweep, wrong: list[int]) -> None:
        for address in sweep.accepts_everything:
            self.stdout.write(f"{address} accepts connections on every port.")
        for port in sweep.open_ports:
            service = SERVICES[port].title if port in SERVICES else ""
            self.stdout.write(
                f"{port:5}  {'UNEXPECTED' if port in wrong else 'expected':10}  {service}"
            )
        self.stdout.write(f"{len(sweep.open_ports)} open, {len(wrong)} unexpected.")


def _wait_for(sweep: Sweep) -> Sweep:
    last_turn, moved_at = None, time.monotonic()
    with Progress(
        console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as progress:
        bar = progress.add_task(f"Sweeping {sweep.host}", total=100)
        while not sweep.finished_at:
            time.sleep(_LOOK_SECONDS)
            if not (current := Sweep.objects.filter(pk=sweep.pk).first()):
                raise CommandError("The server was deleted.")
            sweep = current
            progress.update(bar, completed=sweep.percent)
            # Other sweeps show that the lane works, also those that end between two looks.
            lately = Q(finished_at=None) | Q(finished_at__gte=sweep.created_at)
            lane = Sweep.objects.filter(lately).aggregate(turn=Max("turn_ms"))["turn"]
            if lane != last_turn:
                last_turn, moved_at = lane, time.monotonic()
            patience = _FIRST_SIGN_SECONDS + SWEEPS.lease if lane else _FIRST_SIGN_SECONDS
            if time.monotonic() - moved_at > patience:
                raise CommandError(
                    f"No worker is sweeping. Start `celery -A config worker -Q {SWEEPS.queue}`."
                )
    return sweep
