from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from portchecks.accounts import vault
from portchecks.operations.keys import stored_secrets
from portchecks.operations.models import KeyReport


class Command(BaseCommand):
    help = "Encrypt every stored secret again, with the first of PORTCHECKS_ENCRYPTION_KEYS."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--give-up-unreadable",
            action="store_true",
            help="for a key that is gone for good: disable the channels and remove the second "
            "factors that no key decrypts",
        )

    def handle(self, *args: Any, give_up_unreadable: bool, **options: Any) -> None:
        if give_up_unreadable:
            self._give_up()
        try:
            channels, second_factors = stored_secrets.encrypt_again()
        except vault.Unreadable as error:
            raise CommandError(
                f"{error} Nothing was changed. Add that key, or see --give-up-unreadable."
            ) from None
        self.stdout.write(
            f"Encrypted {channels} channel(s) and {second_factors} second factor(s). "
            "The older keys can now be removed."
        )

    def _give_up(self) -> None:
        if not (unreadable := stored_secrets.find_unreadable()):
            return
        if holder := KeyReport.objects.current().filter(unreadable="").first():
            raise CommandError(
                f"The key is not lost: {holder.process} decrypts every secret. Run this with the "
                "same settings. Nothing was changed."
            )
        people = stored_secrets.give_up(unreadable)
        self.stdout.write(f"Gave up {unreadable}.")
        if unreadable.channels:
            self.stdout.write("The channels are disabled, and their teams' owners get a mail.")
        if people:
            self.stdout.write(f"Ask them to set up a second factor again: {', '.join(people)}")
