from typing import Any

from django.core.management import BaseCommand, CommandError

from portchecks.accounts.links import first_operator_link


class Command(BaseCommand):
    help = "Print the one-time link that creates the first operator, as `up` does."

    def handle(self, *args: Any, **options: Any) -> None:
        if not (link := first_operator_link()):
            raise CommandError("There is an operator already. Add others in the admin.")
        self.stdout.write(link)
