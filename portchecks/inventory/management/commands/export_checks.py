import io
import sys
from typing import Any

from django.core.management.base import CommandParser

from portchecks.accounts.models import Team
from portchecks.inventory.exporting import EXPORTERS
from portchecks.inventory.management.base import TeamCommand


class Command(TeamCommand):
    help = "Write a team's checks to standard output, as import_checks reads them."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--format", choices=list(EXPORTERS), default="csv")

    def handle_team(self, team: Team, options: dict[str, Any]) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # The file must not depend on the locale.
        for chunk in EXPORTERS[options["format"]](team):
            self.stdout.write(chunk, ending="")
