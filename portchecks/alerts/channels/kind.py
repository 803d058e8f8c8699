"""What every kind of channel declares."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.conf import settings
from django.core.exceptions import ValidationError

from monitoring.hosts import is_address
from monitoring.http import Url
from portchecks.alerts.channels.message import Message

Settings = Mapping[str, str]
MAX_SETTING_LENGTH = 2000
MASK = "••••••••"


def clean_url(text: str) -> str:
    host = Url.parse(text).host
    if is_address(host) and not settings.PORTCHECKS_ALLOWED_NETWORKS.allows(host):
        raise ValueError(f"{host} is outside PORTCHECKS_ALLOWED_NETWORKS.")
    return text


def matching(pattern: str, hint: str) -> Callable[[str], str]:
    def clean(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(hint)
        return text

    return clean


class Setting(NamedTuple):
    name: str
    label: str
    clean: Callable[[str], str]  # Raises ValueError.
    help: str = ""
    is_secret: bool = False
    default: Callable[[], str] | None = None  # Without one, it is required.


WEBHOOK_URL = Setting("url", "Webhook URL", clean_url, is_secret=True)


@dataclass(frozen=True)
class Kind:
    label: str
    settings: Sequence[Setting]
    # Returns the service's answer, or raises one of `failures`. It must not use the database.
    send: Callable[[Settings, Message], str]
    max_events: int = 5000
    is_mail: bool = False
    keeps_state: bool = False  # A program, which must hear of acknowledgements and every ending.

    def clean(self, given: Settings, old: Settings) -> dict[str, str]:
        """What is left out keeps its old value, and so does a secret that is left empty."""
        cleaned, errors = {}, {}
        # Or an editor could read a stored token by pointing the channel at their own server.
        moved = bool(old.get("server")) and given.get("server", old["server"]) != old["server"]
        for setting in self.settings:
            kept = "" if setting.is_secret else old.get(setting.name, "")
            text = given.get(setting.name, kept).strip()
            if setting.is_secret and text in ("", MASK):
                text = "" if moved else old.get(setting.name, "")
            try:
                cleaned[setting.name] = _clean(setting, text)
            except ValueError as error:
                errors[setting.name] = str(error)
        if errors:
            raise ValidationError(errors)
        return cleaned

    def masked(self, values: Settings) -> dict[str, str]:
        return {
            setting.name: MASK if setting.is_secret and value else value
            for setting in self.settings
            for value in [values.get(setting.name, "")]
        }


def _clean(setting: Setting, text: str) -> str:
    if len(text) > MAX_SETTING_LENGTH:
        raise ValueError(f"It has at most {MAX_SETTING_LENGTH:,} characters.")
    if text:
        return setting.clean(text)
    if setting.default is None:
        raise ValueError(f"Enter the {setting.label}.")
    return setting.default()
