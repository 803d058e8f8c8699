from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError
from django.db import transaction

from portchecks.accounts.links import password_link
from portchecks.accounts.teams import create_team, find_or_create_user


class Command(BaseCommand):
    help = "Make a team whose owner gets its alerts, and print a one-time link to set a password."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", help="the team's name in URLs and commands, such as acme")
        parser.add_argument("--owner", required=True, metavar="EMAIL")

    def handle(self, *args: Any, slug: str, owner: str, **options: Any) -> None:
        try:
            with transaction.atomic():
                user = find_or_create_user(owner)
                team = create_team(slug.strip(), user)
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from None
        self.stdout.write(f"Created the team {team.slug}, owned by {user.email}.")
        if user.has_usable_password():
            self.stdout.write("Their password still works. This link sets a new one, once:")
        else:
            self.stdout.write("This link sets their password, once:")
        self.stdout.write(password_link(user))
