from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from portchecks.web.forms.checks import AddChecksForm
from portchecks.web.forms.fields import TargetField, family_field, name_field


class AddServerForm(AddChecksForm):
    host = TargetField(
        port_from_scheme=True,
        help_text="A name or an IP address. The port of a pasted URL or host:port must be open, "
        "unless you list it as closed.",
    )
    name = name_field()
    family = family_field()

    field_order = ("host", "name", "open_ports", "closed_ports", "interval", "family")

    def clean(self) -> dict[str, Any]:
        fields = self.cleaned_data
        if not self.errors:
            pasted = fields["host"].port
            if pasted and pasted not in fields["open_ports"] + fields["closed_ports"]:
                fields["open_ports"].append(pasted)
        return super().clean()


class EditServerForm(forms.Form):
    host = TargetField(port_from_scheme=False, help_text="A name or an IP address.")
    name = name_field()
    family = family_field()

    def clean_host(self) -> str:
        host, port = self.cleaned_data["host"]
        if port:
            raise ValidationError(
                f"Enter the host without its port. To watch port {port}, choose Add ports on the "
                "server's page."
            )
        return str(host)
