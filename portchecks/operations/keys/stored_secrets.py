"""The secrets in the database, and which of them this process can decrypt."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from allauth.mfa.models import Authenticator
from django.db import transaction

from monitoring.formatting import counted
from portchecks.accounts import audit, vault
from portchecks.alerts.delivery import channel_health
from portchecks.alerts.models import Channel

_KEY_LOST = "The operator has lost the key that its settings were stored with. Enter them again."


class Unreadable(NamedTuple):
    """By id. A disabled channel is left out: it cannot be enabled without new settings."""

    channels: list[int]
    second_factors: list[int]

    def __bool__(self) -> bool:
        return bool(self.channels or self.second_factors)

    def __str__(self) -> str:
        counts = {"channel": len(self.channels), "second factor": len(self.second_factors)}
        return " and ".join(counted(count, noun) for noun, count in counts.items() if count)


def find_unreadable() -> Unreadable:
    """A team supplies only plain text, so nothing that it stores can be found here."""
    channels = Channel.objects.filter(enabled=True).exclude(encrypted_settings="")
    return Unreadable(
        [
            pk
            for pk, token in channels.values_list("pk", "encrypted_settings")
            if not vault.can_decrypt(token)
        ],
        [
            pk
            for pk, data in Authenticator.objects.values_list("pk", "data")
            if not all(vault.can_decrypt(data[name]) for name in _secret_names(data))
        ],
    )


@transaction.atomic
def encrypt_again() -> tuple[int, int]:
    """Returns the counts of channels and of second factors. Raises vault.Unreadable."""
    channels = [
        channel
        for channel in Channel.objects.exclude(encrypted_settings="").select_for_update()
        if channel.enabled or vault.can_decrypt(channel.encrypted_settings)
    ]
    for channel in channels:
        channel.encrypted_settings = _again(channel.encrypted_settings)
        channel.save(update_fields=["encrypted_settings"])
    authenticators = Authenticator.objects.select_for_update()
    for authenticator in authenticators:
        for name in _secret_names(authenticator.data):
            authenticator.data[name] = _again(authenticator.data[name])
        authenticator.save(update_fields=["data"])
    return len(channels), len(authenticators)


@transaction.atomic
def give_up(unreadable: Unreadable) -> list[str]:
    """Returns the addresses of those who lose a second factor.

    A channel keeps its encrypted settings, in case the key turns up.
    """
    for channel in Channel.objects.filter(pk__in=unreadable.channels).select_related("team"):
        channel_health.note_error(channel, _KEY_LOST)
        channel_health.disable(channel)
    authenticators = Authenticator.objects.filter(pk__in=unreadable.second_factors)
    people = sorted(set(authenticators.values_list("user__email", flat=True)))
    authenticators.delete()
    for address in people:
        audit.record(None, "removed", "second factor", address)
    return people


def _secret_names(data: Mapping[str, Any]) -> set[str]:
    return data.keys() & {"secret", "seed"}


def _again(token: str) -> str:
    return vault.encrypt(vault.decrypt(token))
