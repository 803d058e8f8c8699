from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from monitoring.lanes import MAX_TIMEOUT_SECONDS
from monitoring.observations import Expected
from portchecks.inventory import writes
from portchecks.inventory.models import Server
from portchecks.inventory.models.check import MAX_CONFIRMATIONS
from portchecks.web.forms.fields import PortsField, interval_field


class AddChecksForm(forms.Form):
    open_ports = PortsField(
        label="Ports that must be open", help_text="Such as 80, 443, 8000-8010."
    )
    closed_ports = PortsField(
        label="Ports that must be closed",
        help_text="Such as 3306, 5432. A port that refuses or stays silent counts as closed.",
    )
    interval = interval_field()

    def clean(self) -> dict[str, Any]:
        fields = self.cleaned_data
        if self.errors:
            return fields
        if not (fields["open_ports"] or fields["closed_ports"]):
            raise ValidationError({"open_ports": "Enter at least one port, open or closed."})
        if both := sorted(set(fields["open_ports"]) & set(fields["closed_ports"])):
            listed = ", ".join(map(str, both))
            raise ValidationError({"closed_ports": f"{listed} cannot be both open and closed."})
        return fields

    def add_checks(self, server: Server) -> list[int]:
        """Returns the ids of the new checks."""
        added = []
        for expected in Expected:
            field = f"{expected}_ports"
            if not (ports := self.cleaned_data[field]):
                continue
            try:
                added += writes.create_checks(
                    server, ports, expected=expected.value, interval=self.cleaned_data["interval"]
                )
            except ValidationError as refusal:
                raise ValidationError({field: refusal.messages}) from None
        return [check.pk for check in added]


class EditCheckForm(forms.Form):
    port = forms.IntegerField()
    label = forms.CharField(
        required=False, help_text="Optional. What runs there, such as Postgres."
    )
    expected = forms.ChoiceField(
        label="Must be", choices=[(state.value, state.capitalize()) for state in Expected]
    )
    interval = interval_field()
    timeout = forms.FloatField(
        label="Timeout in seconds",
        help_text=f"At most {MAX_TIMEOUT_SECONDS}, and less than the interval.",
    )
    confirmations = forms.IntegerField(
        min_value=1,
        max_value=MAX_CONFIRMATIONS,
        help_text="How many results in a row, a few seconds apart, confirm a change.",
    )
