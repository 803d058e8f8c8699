"""A form that does not let an old page undo what was changed since it was drawn."""

from typing import Any
from urllib.parse import parse_qsl, urlencode

from django import forms

_DRAWN = "drawn"


class EditForm(forms.Form):
    def hidden(self) -> list[tuple[str, str]]:
        """For the page to send back. It holds only what the fields show."""
        return [(_DRAWN, urlencode({field.name: _text(field, field.initial) for field in self}))]

    def clean(self) -> dict[str, Any]:
        drawn = dict(parse_qsl(self.data.get(_DRAWN, ""), keep_blank_values=True))
        for field in self:
            if field.name not in drawn or field.errors:
                continue
            stored = _text(field, field.initial)
            if stored not in (drawn[field.name], _text(field, field.data)):
                self.add_error(
                    field.name,
                    f"This has changed since you opened the page. It is now {stored or 'empty'}. "
                    "Save again to replace that.",
                )
        return self.cleaned_data


def _text(field: forms.BoundField, value: Any) -> str:
    value = field.field.to_python(value)
    if isinstance(value, bool):
        return "on" if value else "off"
    labels = {str(key): str(label) for key, label in getattr(field.field, "choices", ())}
    parts = value if isinstance(value, list) else [value]
    return ", ".join(labels.get(str(part), str(part)) for part in parts if part is not None)
