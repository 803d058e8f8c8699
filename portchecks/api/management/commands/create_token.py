from typing import Any

from django.core.management import CommandParser

from portchecks.accounts.models import Team
from portchecks.accounts.tokens import create_token
from portchecks.inventory.management.base import TeamCommand


class Command(TeamCommand):
    help = "Print a new API token for a team."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--read-only", action="store_true")
        parser.add_argument("--name", default="From the command line", help="what the team sees")

    def handle_team(self, team: Team, options: dict[str, Any]) -> None:
        self.stdout.write(create_token(team, options["name"][:100], read_only=options["read_only"]))
