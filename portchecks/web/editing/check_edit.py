from django.contrib import messages
from django.forms import model_to_dict
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from monitoring.counting import counted
from portchecks.accounts.models import Role
from portchecks.inventory import writes
from portchecks.inventory.spelling import spell
from portchecks.web.access import get_check, get_server
from portchecks.web.editing.actions import probe_and_warn
from portchecks.web.forms.base import submitted, writing
from portchecks.web.forms.checks import AddChecksForm, EditCheckForm
from portchecks.web.forms.page import form_page


def add_checks(request: HttpRequest, server_id: int) -> HttpResponse:
    server = get_server(request, server_id, role=Role.EDITOR)
    form, back = AddChecksForm(server.team, submitted(request)), reverse("server", args=[server.pk])
    if form.is_valid():
        with writing(form):
            added = form.add_checks(server)
        if not form.errors:
            messages.success(request, f"Added {counted(len(added), 'port')}.")
            probe_and_warn(request, server.checks.filter(pk__in=added))
            return redirect(back)
    return form_page(
        request, server.team, "Add ports", back, form=form, server=server, submit="Add ports"
    )


def edit_check(request: HttpRequest, check_id: int) -> HttpResponse:
    check = get_check(request, check_id, role=Role.EDITOR)
    server, back = check.server, reverse("server", args=[check.server_id])
    form = EditCheckForm(submitted(request), initial=model_to_dict(check))
    if form.is_valid():
        with writing(form):
            writes.update_check(check, **form.cleaned_data)
        if not form.errors:
            messages.success(request, f"Saved port {check.port}.")
            probe_and_warn(request, server.checks.filter(pk=check.pk))
            return redirect(back)
    explanation = ""
    if server.profile and (asked := server.profile.checks.get(check.port)):
        explanation = (
            f"The profile {server.profile} says {asked[0]}, every {spell('interval', asked[1])}. "
            "With other values this server overrides it. With these it follows the profile."
        )
    return form_page(
        request,
        server.team,
        f"Edit port {check.port}",
        back,
        form=form,
        server=server,
        explanation=explanation,
        delete_url=reverse("delete_check", args=[check.pk]),
    )


def delete_check(request: HttpRequest, check_id: int) -> HttpResponse:
    check = get_check(request, check_id, role=Role.EDITOR)
    server, back = check.server, reverse("server", args=[check.server_id])
    if request.method == "POST":
        writes.delete_checks(server.checks.filter(pk=check.pk))
        messages.success(request, f"Deleted the check on port {check.port}.")
        return redirect(back)
    return form_page(
        request,
        server.team,
        f"Delete the check on port {check.port}?",
        back,
        server=server,
        explanation="Its results go with it, and this cannot be undone. Past incidents stay.",
        destroys="Delete check",
    )
