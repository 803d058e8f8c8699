from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from monitoring.counting import counted
from monitoring.hosts import display_host
from monitoring.sweep import COMMON
from portchecks.accounts.models import Role
from portchecks.inventory import writes
from portchecks.inventory.models import Check
from portchecks.sweeps.models import Sweep
from portchecks.sweeps.requests import request_sweep
from portchecks.web.access import get_server, get_team
from portchecks.web.editing.actions import probe_and_warn
from portchecks.web.forms.base import submitted, writing
from portchecks.web.forms.page import form_page
from portchecks.web.forms.servers import AddManyServersForm, AddServerForm, EditServerForm


def add_server(request: HttpRequest, slug: str) -> HttpResponse:
    team = get_team(request, slug, role=Role.EDITOR)
    form = AddServerForm(team, submitted(request))
    if form.is_valid():
        with writing(form):
            server = form.add_server(form.cleaned_data["host"], form.cleaned_data["name"])
            if form.cleaned_data["discover"]:
                request_sweep(server, COMMON, Sweep.Purpose.DISCOVER)
        if not form.errors:
            messages.success(request, f"Added {server}. Results appear here as they arrive.")
            probe_and_warn(request, server.checks.all())
            return redirect("sweeps" if form.cleaned_data["discover"] else "server", server.pk)
    back = reverse("servers", args=[slug])
    return form_page(request, team, "Add a server", back, form=form, submit="Add server")


def add_many_servers(request: HttpRequest, slug: str) -> HttpResponse:
    team = get_team(request, slug, role=Role.EDITOR)
    form, back = AddManyServersForm(team, submitted(request)), reverse("servers", args=[slug])
    if form.is_valid():
        with writing(form):
            servers = [form.add_server(target, "") for target in form.cleaned_data["hosts"]]
        if not form.errors:
            messages.success(request, f"Added {counted(len(servers), 'server')}.")
            probe_and_warn(request, Check.objects.filter(server__in=servers))
            return redirect(f"{back}?sort=newest")
    return form_page(request, team, "Add many servers", back, form=form, submit="Add servers")


def edit_server(request: HttpRequest, server_id: int) -> HttpResponse:
    server = get_server(request, server_id, role=Role.EDITOR)
    host = display_host(server.host)
    initial = {
        "host": host,
        # A server that is named after its host goes on being so when the host changes.
        "name": "" if server.name == host else server.name,
        "family": server.family,
        "profile": server.profile.name if server.profile else "",
        "tags": ", ".join(server.tag_names),
    }
    form = EditServerForm(server.team, submitted(request), initial=initial)
    if form.is_valid():
        with writing(form):
            form.save(server)
        if not form.errors:
            messages.success(request, f"Saved {server}.")
            if {"host", "family", "profile"} & {*form.changed_data}:
                probe_and_warn(request, server.checks.all())
            return redirect("server", server.pk)
    return form_page(
        request,
        server.team,
        f"Edit {server}",
        reverse("server", args=[server.pk]),
        form=form,
        server=server,
        delete_url=reverse("delete_server", args=[server.pk]),
    )


def delete_server(request: HttpRequest, server_id: int) -> HttpResponse:
    server = get_server(request, server_id, role=Role.EDITOR)
    if request.method == "POST":
        writes.delete_server(server)
        messages.success(request, f"Deleted {server}.")
        return redirect("servers", server.team.slug)
    return form_page(
        request,
        server.team,
        f"Delete {server}?",
        reverse("server", args=[server.pk]),
        server=server,
        explanation="Its checks and their results go with it, and this cannot be undone. Past "
        "incidents stay. To stop probing for a while, pause the server instead.",
        destroys="Delete server",
    )
