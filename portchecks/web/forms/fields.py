"""Fields that turn what people type into values. The rules are the write path's."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from monitoring.hosts import Target, parse_target
from monitoring.intervals import DEFAULT_INTERVAL, INTERVALS
from monitoring.observations import Family
from monitoring.ports import parse_ports
from monitoring.spans import every
from portchecks.inventory.models.server import FAMILY_LABELS

_VERBATIM = {"autocapitalize": "none", "autocomplete": "off", "spellcheck": "false"}


class TargetField(forms.Field):
    def __init__(self, *, port_from_scheme: bool, **options: Any) -> None:
        super().__init__(widget=forms.TextInput({**_VERBATIM, "autofocus": True}), **options)
        self.port_from_scheme = port_from_scheme

    def to_python(self, value: str | None) -> Target:
        try:
            return parse_target(value or "", port_from_scheme=self.port_from_scheme)
        except ValueError as error:
            raise ValidationError(str(error)) from None


class PortsField(forms.Field):
    def __init__(self, **options: Any) -> None:
        super().__init__(widget=forms.TextInput(_VERBATIM), required=False, **options)

    def to_python(self, value: str | None) -> list[int]:
        try:
            return parse_ports(value) if value and value.strip() else []
        except ValueError as error:
            raise ValidationError(str(error)) from None


def interval_field() -> forms.Field:
    return forms.TypedChoiceField(
        label="Probe",
        choices=[(seconds, every(seconds).capitalize()) for seconds in INTERVALS],
        coerce=int,
        initial=DEFAULT_INTERVAL,
    )


def name_field() -> forms.Field:
    return forms.CharField(required=False, help_text="Optional. The host, if you leave it empty.")


def family_field() -> forms.Field:
    return forms.ChoiceField(
        label="Address family",
        choices=FAMILY_LABELS.items(),
        initial=Family.BOTH.value,
        help_text="Every address of the name must be as expected.",
    )
