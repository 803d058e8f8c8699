"""The form that acknowledges, takes back and comments, on pages and behind links alike."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from portchecks.accounts.models import Team
from portchecks.alerts.incidents import acknowledging, comments
from portchecks.alerts.incidents.outcome import name_all
from portchecks.alerts.models import Incident
from portchecks.web.forms import writing

ACTIONS = {
    "acknowledge": "Acknowledge",
    "renew": "Change the end",
    "take_back": "Take back",
    "comment": "Comment",
}
_LENGTHS = {
    "": "Until it ends",
    "30": "For 30 minutes",
    "60": "For 1 hour",
    "240": "For 4 hours",
    "720": "For 12 hours",
    "1440": "For 1 day",
    "4320": "For 3 days",
    "10080": "For 1 week",
}


class IdsField(forms.Field):
    """In one value, since a request may have only a thousand."""

    widget = forms.HiddenInput

    def to_python(self, value: str | None) -> list[int]:
        ids = [int(pk) for pk in (value or "").split(",") if pk.isdecimal() and len(pk) < 19]
        if len(ids) > acknowledging.MAX_NAMED:
            raise ValidationError(f"Choose at most {acknowledging.MAX_NAMED:,} incidents.")
        return ids


class ResponseForm(forms.Form):
    note = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 3, "maxlength": comments.MAX_COMMENT_LENGTH}),
        help_text="The team sees it in the timeline.",
    )
    # A length and not an instant, so that it is as good on a page that is an hour old.
    minutes = forms.TypedChoiceField(
        label="Acknowledgement lasts", choices=_LENGTHS.items(), coerce=int, required=False
    )
    response = forms.ChoiceField(choices=ACTIONS.items(), required=False, widget=forms.HiddenInput)
    # What the page showed: its incidents, and when the latest of their acknowledgements was made.
    incidents = IdsField(required=False)
    seen = forms.DateTimeField(required=False, widget=forms.HiddenInput)

    def clean(self) -> dict[str, Any]:
        for field in self.hidden_fields():
            if field.errors:  # A hidden field has no place to show them.
                self.add_error(None, "The page sent something that cannot be read. Reload it.")
                break
        return self.cleaned_data

    def act(self, request: HttpRequest, team: Team, chosen: QuerySet[Incident]) -> bool:
        """Do it, and tell the person what came of it. If it is refused, the form says why."""
        if self.is_valid():
            with writing(self):
                level, message = self._write(team, chosen)
            if not self.errors:
                messages.add_message(request, level, message)
        return self.is_valid()

    def _write(self, team: Team, chosen: QuerySet[Incident]) -> tuple[int, str]:
        note, minutes, seen = (self.cleaned_data[name] for name in ("note", "minutes", "seen"))
        until = timezone.now() + timedelta(minutes=minutes) if minutes else None
        match self.cleaned_data["response"]:
            case "comment":
                if commented := comments.comment(team, chosen, note):
                    return messages.SUCCESS, f"Commented on {name_all(commented)}."
                return messages.WARNING, "No incident was chosen."
            case "take_back":
                outcome = acknowledging.take_back(team, chosen, note, seen)
            case "renew":
                outcome = acknowledging.renew(team, chosen, note, until, seen)
            case _:
                outcome = acknowledging.acknowledge(team, chosen, note, until)
        return messages.SUCCESS if outcome.changed else messages.WARNING, outcome.message


def join_ids(ids: Iterable[int]) -> str:
    return ",".join(map(str, ids))
