"""What every kind of channel declares, and how its settings are entered and shown."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError

from monitoring.credentials import without_credentials
from portchecks.alerts.channels.message import Message
from portchecks.alerts.channels.pasting import clean_url, hide_credentials, unwrap

Settings = Mapping[str, str]
MAX_SETTING_LENGTH = 2000
MASK = "••••••••"
# For a password that was typed and not stored. Unlike MASK, it cannot stand for the stored one.
FORGOTTEN = "•••"
ASK_FOR_PASSWORD = "Enter the user name and password again, or take them out of the URL."


class Setting(NamedTuple):
    name: str
    label: str
    clean: Callable[[str], str]  # Raises ValueError.
    help: str = ""
    is_secret: bool = False
    default: Callable[[], str] | None = None
    is_optional: bool = False
    is_credential: bool = False  # It says who sends, and not who hears.
    # Finds the settings in something pasted here, such as a whole URL. Raises ValueError.
    take_apart: Callable[[str, Settings], Settings] | None = None

    def masked(self, value: str) -> str:
        return MASK if self.is_secret and value else hide_credentials(value, MASK)


def webhook_url(clean: Callable[[str], str] = clean_url, help_text: str = "") -> Setting:
    return Setting("url", "Webhook URL", clean, help_text, is_secret=True)


@dataclass(frozen=True)
class Kind:
    label: str
    settings: Sequence[Setting]
    # Returns the service's answer, or raises one of `failures`, within 180 s. It must not use the
    # database.
    send: Callable[[Settings, Message], str]
    max_events: int = 5000
    is_mail: bool = False
    keeps_state: bool = False  # A program, which must hear of acknowledgements and every ending.
    # Raises ValidationError if settings that are each valid do not go together.
    check: Callable[[Settings], None] | None = None

    def clean(self, given: Mapping[str, str | None], old: Settings) -> dict[str, str]:
        """What is left out keeps its old value, and so does a secret that is left empty.

        None removes an optional setting.
        """
        self._refuse_unknown(given)
        entered = self._taken_apart(self._entered(given, old), old)
        cleaned, errors = {}, {}
        for setting in self.settings:
            kept = old.get(setting.name, "")
            text = entered.get(setting.name, kept)
            try:
                cleaned[setting.name] = kept if kept and text == kept else _clean(setting, text)
            except ValueError as error:
                errors[setting.name] = str(error)
        if errors := errors | self._secrets_to_repeat(entered, cleaned, old):
            raise ValidationError(errors)
        if self.check:
            self.check(cleaned)
        return cleaned

    def completed(self, values: Settings) -> dict[str, str]:
        """A channel lacks the settings that were added after it was stored."""
        return {setting.name: values.get(setting.name, "") for setting in self.settings}

    def masked(self, values: Settings) -> dict[str, str]:
        return {each.name: each.masked(values.get(each.name, "")) for each in self.settings}

    def destination(self, values: Settings) -> list[str]:
        """All that decides who hears."""
        return [
            _place(values.get(setting.name, ""))
            for setting in self.settings
            if not setting.is_credential
        ]

    def _refuse_unknown(self, given: Mapping[str, str | None]) -> None:
        names = [setting.name for setting in self.settings]
        if unknown := [name for name in given if name not in names]:
            known = ", ".join(names) or "none"
            text = f"There is no setting {unknown[0][:40]!r}. This kind of channel has {known}."
            raise ValidationError({"settings": text})

    def _entered(self, given: Mapping[str, str | None], old: Settings) -> dict[str, str]:
        """Only what is not just the stored value, sent back as it was shown."""
        entered = {}
        for setting in self.settings:
            if setting.name not in given:
                continue
            value = given[setting.name]
            if value is None and not setting.is_optional:
                raise ValidationError({setting.name: f"The {setting.label} cannot be removed."})
            if len(value or "") > MAX_SETTING_LENGTH:
                too_long = f"It has at most {MAX_SETTING_LENGTH:,} characters."
                raise ValidationError({setting.name: too_long})
            text = unwrap(value or "")
            shown = (
                ("", MASK) if setting.is_secret else (setting.masked(old.get(setting.name, "")),)
            )
            if value is None or text not in shown:
                entered[setting.name] = text
        return entered

    def _taken_apart(self, entered: Settings, old: Settings) -> dict[str, str]:
        found = dict(entered)
        for setting in self.settings:
            if not (setting.take_apart and entered.get(setting.name)):
                continue
            if _has_same_path(entered[setting.name], old.get(setting.name, "")):
                continue  # It is where a reverse proxy serves the service, and holds no setting.
            try:
                parts = setting.take_apart(entered[setting.name], entered)
                for other in self.settings:
                    if other is setting and other.name in parts:
                        found[other.name] = parts[other.name]
                    elif other.name in parts:
                        found[other.name] = _reconciled(other, parts[other.name], found, old)
            except ValueError as error:
                raise ValidationError({setting.name: str(error)}) from None
        return found

    def _secrets_to_repeat(self, entered: Settings, new: Settings, old: Settings) -> dict[str, str]:
        """Or an editor could read a stored secret by pointing the channel at their own server."""
        if "server" not in old or "server" not in new:
            return {}
        if _place(new["server"]) == _place(old["server"]):
            return {}
        return {
            setting.name: _ask_again(setting)
            for setting in self.settings
            if setting.is_secret and old.get(setting.name) and setting.name not in entered
        }


def _clean(setting: Setting, text: str) -> str:
    if f"{FORGOTTEN}@" in text:
        raise ValueError(ASK_FOR_PASSWORD)
    if text:
        return setting.clean(text)
    if setting.default:
        return setting.default()
    if setting.is_optional:
        return ""
    raise ValueError(f"Enter the {setting.label}.")


def _reconciled(setting: Setting, part: str, entered: Settings, old: Settings) -> str:
    """A part of what was pasted elsewhere overrules neither an entry nor a stored password."""
    stored = old.get(setting.name, "")
    known = entered.get(setting.name, stored if _has_password(stored) else "")
    try:
        known, part = setting.clean(known), setting.clean(part)
    except ValueError:
        return part  # Nothing is entered, or that too is to be taken apart.
    if _place(known) != _place(part):
        raise ValueError(f"It names another {setting.label} than the one that is entered.")
    return part if _has_password(part) else known


def _has_same_path(text: str, stored_url: str) -> bool:
    path = urlsplit(stored_url).path.rstrip("/") if "://" in stored_url else ""
    return bool(path) and text.split("://")[-1].rstrip("/").partition("/")[2] == path[1:]


def _has_password(value: str) -> bool:
    return "://" in value and without_credentials(value) != value


def _place(value: str) -> str:
    return without_credentials(value).rstrip("/") if "://" in value else value


def _ask_again(setting: Setting) -> str:
    text = f"The server has changed. Enter the {setting.label} again"
    if setting.is_optional:
        return f"{text}, or remove it (in the API, with null)."
    return f"{text}."
