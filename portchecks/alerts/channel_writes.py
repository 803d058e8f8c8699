"""The write path for channels. A refusal is a ValidationError keyed by field name."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS
from django.core.mail import send_mail
from django.db import transaction
from django.forms import model_to_dict
from django.template.loader import render_to_string
from django.utils import timezone

from portchecks.accounts import audit, vault
from portchecks.alerts import links
from portchecks.alerts.channels import KINDS
from portchecks.alerts.channels.failures import Refused, TryAgain
from portchecks.alerts.delivery import channel_health, outbox
from portchecks.alerts.delivery.composing import message_for_test
from portchecks.alerts.models import Channel
from portchecks.alerts.models.channel import MEMBERS
from portchecks.inventory import storage
from portchecks.inventory.formatting import format_fields
from portchecks.inventory.validation import clean_tags, clean_text, refusal

FIELDS = ("name", "scope", "tags", "delay_minutes", "remind_minutes", "enabled")
MAX_CHANNELS_PER_TEAM = 30
MAX_MINUTES = 7 * 24 * 60
MAX_CONFIRMATIONS_A_DAY = 20
_ASKED = "asked to confirm"


def save_channel(
    channel: Channel, settings: Mapping[str, str] | None = None, **changes: Any
) -> Channel:
    """Creates it, if it has only a team and a kind so far. An empty secret keeps the stored one."""
    with storage.team_lock(channel.team_id):
        stored = Channel.objects.filter(pk=channel.pk).first()
        if channel.pk and not stored:
            raise refusal(NON_FIELD_ERRORS, "This channel has been deleted.")
        old = readable_settings(stored) if stored else {}
        vars(channel).update(changes)
        _clean(channel)
        channel.settings = new = KINDS[channel.kind].clean(settings or {}, old)
        is_new_address = channel.kind == "mail" and new["address"] != old.get("address")
        if is_new_address:
            channel.confirmed = channel.team.members.filter(email=new["address"]).exists()
        channel.save()
        if stored and stored.name != channel.name and channel.kind != MEMBERS:
            channel.deliveries.update(recipient=channel.name)  # The name is part of its line.
        before = format_fields(model_to_dict(stored, FIELDS)) if stored else None
        after = format_fields(model_to_dict(channel, FIELDS)) | (
            {"settings": "set"} if new != old else {}
        )
        action = "changed" if stored else "added"
        audit.record(channel.team, action, "channel", channel.name, before=before, after=after)
    if is_new_address and not channel.confirmed:
        transaction.on_commit(lambda: ask_to_confirm(channel))
    return channel


@transaction.atomic
def delete_channel(channel: Channel) -> None:
    if channel.kind == MEMBERS:
        raise refusal(NON_FIELD_ERRORS, "The members' channel can be disabled, but not deleted.")
    audit.record(channel.team, "deleted", "channel", channel.name)
    outbox.drop_waiting(channel, "The channel was deleted.")
    channel.delete()


def readable_settings(channel: Channel) -> dict[str, str]:
    """If the key is lost, the settings can still be entered afresh."""
    try:
        return channel.settings
    except vault.Unreadable:
        return {}


def send_test(channel: Channel, member: str) -> tuple[bool, str]:
    """Whether it went, and the service's answer. The members' channel tests with one member."""
    if not channel.confirmed:
        return False, ask_to_confirm(channel)
    try:
        return True, KINDS[channel.kind].send(channel.settings, message_for_test(channel, member))
    except (Refused, TryAgain, vault.Unreadable) as failure:
        channel_health.note_error(channel, str(failure))
        return False, str(failure)


def ask_to_confirm(channel: Channel) -> str:
    """Returns what happened."""
    team, address = channel.team, channel.settings["address"]
    asked = team.audit_entries.filter(action=_ASKED, at__gt=timezone.now() - timedelta(days=1))
    if asked.count() >= MAX_CONFIRMATIONS_A_DAY or asked.filter(name=address).count() >= 3:
        return "The address has not agreed to get alerts, and cannot be asked again today."
    context = {"team": team, "link": links.subscription_link(channel)}
    try:
        text = render_to_string("emails/confirm_address.txt", context)
        send_mail("Do you want alerts from Portchecks?", text, None, [address])
    except OSError:
        return "The mail server did not take the request to confirm. Try again."
    with transaction.atomic():
        audit.record(team, _ASKED, "address", address)
    return "The address has not agreed to get alerts yet. It has been asked again."


@transaction.atomic
def set_subscribed(channel: Channel, subscribed: bool) -> None:
    """Only the address's own link comes here. A team cannot undo it."""
    Channel.objects.filter(pk=channel.pk).update(confirmed=subscribed)
    audit.record(
        channel.team, "confirmed" if subscribed else "unsubscribed", "channel", channel.name
    )


def _clean(channel: Channel) -> None:
    if channel.kind not in KINDS or (channel.kind == MEMBERS and not channel.pk):
        raise refusal("kind", "There is no such kind of channel.")
    channel.name = clean_text(channel.name, "name", 100) or KINDS[channel.kind].label
    channel.tags = clean_tags(channel.tags)
    if not channel.pk and Channel.objects.of(channel.team).count() >= MAX_CHANNELS_PER_TEAM:
        raise refusal("name", f"A team has at most {MAX_CHANNELS_PER_TEAM} channels.")
    if not 0 <= channel.delay_minutes <= MAX_MINUTES:
        raise refusal("delay_minutes", "A delay is at most a week.")
    if channel.remind_minutes and not 5 <= channel.remind_minutes <= MAX_MINUTES:
        raise refusal("remind_minutes", "Reminders come from every 5 minutes to once a week.")
