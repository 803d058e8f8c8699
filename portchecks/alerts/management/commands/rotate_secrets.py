from typing import Any

from allauth.mfa.models import Authenticator
from django.core.management import BaseCommand, CommandError
from django.db import transaction

from portchecks.accounts import vault
from portchecks.alerts.models import Channel


class Command(BaseCommand):
    help = "Encrypt every stored secret again, with the first of PORTCHECKS_ENCRYPTION_KEYS."

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            with transaction.atomic():
                channels = Channel.objects.exclude(encrypted_settings="").select_for_update()
                for channel in channels:
                    channel.encrypted_settings = _again(channel.encrypted_settings)
                    channel.save(update_fields=["encrypted_settings"])
                authenticators = Authenticator.objects.select_for_update()
                for authenticator in authenticators:
                    for name in authenticator.data.keys() & {"secret", "seed"}:
                        authenticator.data[name] = _again(authenticator.data[name])
                    authenticator.save(update_fields=["data"])
        except vault.Unreadable as error:
            raise CommandError(f"{error} Nothing was changed.") from None
        self.stdout.write(
            f"Encrypted {len(channels)} channel(s) and {len(authenticators)} second factor(s). "
            "The older keys can now be removed."
        )


def _again(token: str) -> str:
    return vault.encrypt(vault.decrypt(token))
