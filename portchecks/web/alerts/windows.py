from typing import Any

from django import forms
from django.forms import model_to_dict
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone

from monitoring.recurrence import Repeat
from portchecks.accounts.models import Role
from portchecks.accounts.models.people import time_zones
from portchecks.inventory import maintenance
from portchecks.inventory.models import Window
from portchecks.web.access import get_own, get_team, person
from portchecks.web.fields import ServerField
from portchecks.web.forms import form_page, submitted, writing


class WindowForm(forms.Form):
    name = forms.CharField(help_text="Such as Patch night.")
    server = ServerField()
    tag = forms.CharField(
        required=False, help_text="Optional. With neither, it covers the whole team."
    )
    first_day = forms.DateField(label="Day", widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    at = forms.TimeField(label="Starts at", widget=forms.TimeInput({"type": "time"}, "%H:%M"))
    time_zone = forms.ChoiceField(choices=lambda: [(zone, zone) for zone in time_zones()])
    minutes = forms.IntegerField(label="Length in minutes", min_value=1)
    repeat = forms.ChoiceField(choices=[(each.value, each.capitalize()) for each in Repeat])
    weekdays = forms.TypedMultipleChoiceField(
        label="If weekly, on",
        choices=list(enumerate(map(str.capitalize, maintenance.WEEKDAYS))),
        coerce=int,
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )

    def __init__(self, window: Window, data: Any) -> None:
        initial = model_to_dict(window, maintenance.FIELDS) | {"server": window.server}
        super().__init__(data, initial=initial)
        ServerField.offer(self.fields["server"], window.team)


def window_list(request: HttpRequest, slug: str) -> HttpResponse:
    team, now = get_team(request, slug), timezone.now()
    windows = [
        (window, window.recurrence.end_of_current(now), window.recurrence.next_start(now))
        for window in team.windows.select_related("server").order_by("name")
    ]
    return render(request, "alerts/windows.html", {"team": team, "windows": windows})


def add_window(request: HttpRequest, slug: str) -> HttpResponse:
    team, now = get_team(request, slug, role=Role.EDITOR), timezone.localtime()
    window = Window(
        team=team,
        server=team.servers.filter(name=request.GET.get("server", "").replace("\0", "")).first(),
        time_zone=person(request).time_zone,
        first_day=now.date(),
        at=now.time(),
        minutes=60,
    )
    return _edit(request, window, "Plan maintenance")


def edit_window(request: HttpRequest, window_id: int) -> HttpResponse:
    window = get_own(request, Window, window_id, role=Role.EDITOR)
    return _edit(request, window, f"Edit {window}")


def delete_window(request: HttpRequest, window_id: int) -> HttpResponse:
    window = get_own(request, Window, window_id, role=Role.EDITOR)
    back = reverse("windows", args=[window.team.slug])
    if request.method == "POST":
        maintenance.delete_window(window)
        return redirect(back)
    return form_page(
        request,
        window.team,
        f"Delete {window}?",
        back,
        explanation="If it is in force, alerts that it holds go out within half a minute.",
        destroys="Delete window",
    )


def _edit(request: HttpRequest, window: Window, title: str) -> HttpResponse:
    form, back = WindowForm(window, submitted(request)), reverse("windows", args=[window.team.slug])
    delete_url = reverse("delete_window", args=[window.pk]) if window.pk else ""
    if form.is_valid():
        with writing(form):
            maintenance.save_window(window, **form.cleaned_data)
            return redirect(back)
    return form_page(request, window.team, title, back, form=form, delete_url=delete_url)
