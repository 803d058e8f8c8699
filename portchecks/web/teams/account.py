from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from portchecks.accounts.models.people import time_zones
from portchecks.web.access import last_team, person
from portchecks.web.forms.base import submitted
from portchecks.web.forms.page import form_page


class AccountForm(forms.Form):
    time_zone = forms.ChoiceField(
        choices=lambda: [(zone, zone) for zone in time_zones()],
        help_text="For the times on pages, and in mail to you.",
    )


def account(request: HttpRequest) -> HttpResponse:
    user = person(request)
    form = AccountForm(submitted(request), initial={"time_zone": user.time_zone})
    if form.is_valid():
        user.time_zone = form.cleaned_data["time_zone"]
        user.save(update_fields=["time_zone"])
        messages.success(request, "Saved your time zone.")
        return redirect("home")
    return form_page(request, last_team(request), "Your time zone", "/", form=form)
