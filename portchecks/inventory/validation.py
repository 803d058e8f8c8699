"""The rules for servers and checks, whichever way they come in. Nothing here reads the database."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError

from monitoring.hosts import MAX_HOST_LENGTH, display_host, is_address, normalise_host
from monitoring.intervals import SPELLINGS
from monitoring.lanes import MAX_TIMEOUT_SECONDS
from monitoring.observations import Expected, Family
from monitoring.ports import MAX_PORT
from portchecks.inventory.models import Check
from portchecks.inventory.models.check import MAX_CHECKS_PER_SERVER, MAX_CONFIRMATIONS

Fields = dict[str, Any]

MAX_LABEL_LENGTH = 100
MIN_TIMEOUT_SECONDS = 0.1
SERVER_FIELDS = ("name", "host", "family")
CHECK_OPTIONS = ("label", "expected", "interval", "timeout", "confirmations", "paused")
SERVER_DEFAULTS: Fields = {"name": "", "family": Family.BOTH.value}
CHECK_DEFAULTS: Fields = {
    name: Check._meta.get_field(name).get_default()  # type: ignore[union-attr]
    for name in CHECK_OPTIONS
}

# Control characters, line breaks, overrides of the writing direction, and halves of a pair.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_INVISIBLE = re.compile(r"[\u00ad\u200b\u200e\u200f\u2060\ufeff]")


def clean_server(changes: Mapping[str, Any], stored: Mapping[str, Any] | None = None) -> Fields:
    """All fields of a server once `changes` apply. Raises ValidationError, keyed by field."""
    fields = {**(stored or SERVER_DEFAULTS), **_clean_each(changes, _SERVER_RULES)}
    host, family = fields["host"], fields["family"]
    fields["name"] = fields["name"] or display_host(host)
    if not is_address(host):
        return fields
    # A server that a stricter policy has since barred can still be renamed or imported again.
    is_new = stored is None or host != stored["host"]
    if is_new and not settings.PORTCHECKS_ALLOWED_NETWORKS.allows(host):
        raise refusal(
            "host",
            f"Portchecks may not contact {host}. The operator can allow it in "
            "PORTCHECKS_ALLOWED_NETWORKS.",
        )
    own, other = ("IPv6", "IPv4") if ":" in host else ("IPv4", "IPv6")
    if family == other.lower():
        raise refusal("family", f"{host} is an {own} address, so it cannot be probed over {other}.")
    return fields


def clean_check(changes: Mapping[str, Any], stored: Mapping[str, Any] | None = None) -> Fields:
    """All fields of a check once `changes` apply. Raises ValidationError, keyed by field."""
    fields = {**(stored or CHECK_DEFAULTS), **_clean_each(changes, _CHECK_RULES)}
    if fields["timeout"] >= fields["interval"]:
        raise refusal(
            "timeout",
            f"The timeout ({fields['timeout']:g} s) must be shorter than the interval "
            f"({SPELLINGS[fields['interval']]}).",
        )
    return fields


def require_room_on_server(name: str, total: int) -> None:
    if total > MAX_CHECKS_PER_SERVER:
        raise refusal(
            "port",
            f"{name} would have {total:,} checks. A server has at most {MAX_CHECKS_PER_SERVER}.",
        )


def require_room_in_team(total: int) -> None:
    if total > (quota := settings.PORTCHECKS_MAX_CHECKS_PER_TEAM):
        raise refusal(
            "port",
            f"The team would have {total:,} checks, and its quota is {quota:,}. The operator can "
            "raise PORTCHECKS_MAX_CHECKS_PER_TEAM.",
        )


def refusal(field: str, sentence: str) -> ValidationError:
    return ValidationError({field: sentence})


def clean_name(text: str | None) -> str:
    return _text(text, "name", MAX_HOST_LENGTH)


def _clean_each(values: Mapping[str, Any], rules: Mapping[str, Callable[[Any], Any]]) -> Fields:
    cleaned, errors = {}, {}
    for name, value in values.items():
        if name not in rules:
            raise TypeError(f"{name} is not a field that can be set")
        try:
            cleaned[name] = rules[name](value)
        except ValueError as error:
            errors[name] = str(error)
    if errors:
        raise ValidationError(errors)
    return cleaned


def _text(text: str | None, noun: str, max_length: int) -> str:
    text = _INVISIBLE.sub("", text or "").strip()
    if _CONTROL.search(text):
        raise ValueError(f"A {noun} cannot hold line breaks, tabs or other control characters.")
    # Texts that look the same on a page are the same text.
    text = " ".join(unicodedata.normalize("NFC", text).split())
    if len(text) > max_length:
        raise ValueError(f"A {noun} has at most {max_length} characters.")
    return text


def _one_of(choices: Mapping[Any, str], noun: str) -> Callable[[Any], Any]:
    plain = {choice: choice for choice in choices}

    def rule(value: Any) -> Any:
        if value not in plain:
            raise ValueError(f"{noun} must be one of {', '.join(choices.values())}.")
        return plain[value]

    return rule


def _whole_number(highest: int, noun: str) -> Callable[[Any], int]:
    def rule(value: Any) -> int:
        if type(value) is not int or not 1 <= value <= highest:
            raise ValueError(f"{noun} must be a whole number from 1 to {highest}.")
        return value

    return rule


def _timeout(value: Any) -> float:
    if value is None:
        value = CHECK_DEFAULTS["timeout"]
    if type(value) not in (int, float) or not MIN_TIMEOUT_SECONDS <= value <= MAX_TIMEOUT_SECONDS:
        raise ValueError(
            f"The timeout must be from {MIN_TIMEOUT_SECONDS} to {MAX_TIMEOUT_SECONDS} seconds."
        )
    return round(float(value), 3)


_SERVER_RULES: dict[str, Callable[[Any], Any]] = {
    "name": clean_name,
    "host": normalise_host,
    "family": _one_of({each.value: each.value for each in Family}, "The address family"),
}
_CHECK_RULES: dict[str, Callable[[Any], Any]] = {
    "port": _whole_number(MAX_PORT, "A port"),
    "label": lambda text: _text(text, "label", MAX_LABEL_LENGTH),
    "expected": _one_of({each.value: each.value for each in Expected}, "The expected state"),
    "interval": _one_of(SPELLINGS, "The interval"),
    "timeout": _timeout,
    "confirmations": _whole_number(MAX_CONFIRMATIONS, "Confirmations"),
    "paused": _one_of({True: "true", False: "false"}, "Paused"),
}
