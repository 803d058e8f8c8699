from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.template.defaultfilters import pluralize

from portchecks.accounts.models import Team
from portchecks.inventory.management.base import TeamCommand
from portchecks.inventory.models import Check, Server
from portchecks.probing import scheduling


class Command(TeamCommand):
    help = "Make a team's checks due at once, each on its own lane. Their regular slots stay."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--server", metavar="NAME", help="only this server's checks")

    def handle_team(self, team: Team, options: dict[str, Any]) -> None:
        checks = Check.objects.of(team)
        if (name := options["server"]) is not None:
            server = Server.objects.of(team).filter(name=name.strip()).first()
            if server is None:
                raise CommandError(f"The team {team.slug} has no server named {name!r}.")
            checks = checks.filter(server=server)
        due = scheduling.request_probes(checks)
        self.stdout.write(f"{due:,} {pluralize(due, 'check is,checks are')} due now.")
