"""Signed links in messages. Opening one changes nothing: its page asks first."""

import uuid
from datetime import timedelta

from django.conf import settings
from django.core import signing
from django.urls import reverse
from django.utils.crypto import constant_time_compare

from portchecks.alerts.models import Channel

ACKNOWLEDGE_WITHIN = timedelta(days=30)
_TO_ACKNOWLEDGE = "acknowledge"


def acknowledge_link(message_id: uuid.UUID) -> str:
    token = signing.TimestampSigner(salt=_TO_ACKNOWLEDGE, sep=".").sign(message_id.hex)
    return f"{settings.PORTCHECKS_BASE_URL}{reverse('acknowledge_link', args=[token])}"


def message_id_in(token: str) -> uuid.UUID | None:
    signer = signing.TimestampSigner(salt=_TO_ACKNOWLEDGE, sep=".")
    try:
        return uuid.UUID(signer.unsign(token, ACKNOWLEDGE_WITHIN))
    except signing.BadSignature:
        return None


def subscription_link(channel: Channel) -> str:
    """Where the owner of an address agrees to get alerts, or stops them. Empty for other kinds."""
    if channel.kind != "mail":
        return ""
    return f"{settings.PORTCHECKS_BASE_URL}{reverse('subscription', args=[_token(channel)])}"


def channel_in(token: str) -> Channel | None:
    pk = token.partition(".")[0]
    channel = Channel.objects.filter(pk=pk, kind="mail").first() if pk.isdecimal() else None
    return channel if channel and constant_time_compare(token, _token(channel)) else None


def _token(channel: Channel) -> str:
    # Bound to the address, so that one address's link cannot confirm another.
    signer = signing.Signer(salt=f"subscription {channel.settings['address']}", sep=".")
    return signer.sign(str(channel.pk))
