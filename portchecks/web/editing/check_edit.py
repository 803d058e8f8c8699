from django.contrib import messages
from django.forms import model_to_dict
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from portchecks.inventory import writes
from portchecks.probing.dispatch import check_now
from portchecks.web.access import get_check, get_server
from portchecks.web.forms.base import submitted, writing
from portchecks.web.forms.checks import AddChecksForm, EditCheckForm
from portchecks.web.wording import ports


def add_checks(request: HttpRequest, server_id: int) -> HttpResponse:
    server = get_server(request, server_id)
    form = AddChecksForm(submitted(request))
    if form.is_valid():
        with writing(form):
            added = form.add_checks(server)
        if not form.errors:
            check_now(server.checks.filter(pk__in=added))
            messages.success(request, f"Added {ports(len(added))}.")
            return redirect("server", server.pk)
    return render(request, "checks/add.html", {"team": server.team, "server": server, "form": form})


def edit_check(request: HttpRequest, check_id: int) -> HttpResponse:
    check = get_check(request, check_id)
    server = check.server
    form = EditCheckForm(submitted(request), initial=model_to_dict(check))
    if form.is_valid():
        with writing(form):
            writes.update_check(check, **form.cleaned_data)
        if not form.errors:
            check_now(server.checks.filter(pk=check.pk))
            messages.success(request, f"Saved port {check.port}.")
            return redirect("server", server.pk)
    context = {"team": server.team, "server": server, "check": check, "form": form}
    return render(request, "checks/edit.html", context)


def delete_check(request: HttpRequest, check_id: int) -> HttpResponse:
    check = get_check(request, check_id)
    server = check.server
    if request.method == "POST":
        writes.delete_checks(server.checks.filter(pk=check.pk))
        messages.success(request, f"Deleted the check on port {check.port}.")
        return redirect("server", server.pk)
    context = {"team": server.team, "server": server, "check": check}
    return render(request, "checks/delete.html", context)
