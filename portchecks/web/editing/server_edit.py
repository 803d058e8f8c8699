from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from monitoring.hosts import display_host
from portchecks.inventory import writes
from portchecks.probing.dispatch import check_now
from portchecks.web.access import get_server, get_team
from portchecks.web.forms.base import submitted, writing
from portchecks.web.forms.servers import AddServerForm, EditServerForm


def add_server(request: HttpRequest, slug: str) -> HttpResponse:
    team = get_team(request, slug)
    form = AddServerForm(submitted(request))
    if form.is_valid():
        fields = form.cleaned_data
        with writing(form):
            server = writes.create_server(
                team, host=fields["host"].host, name=fields["name"], family=fields["family"]
            )
            form.add_checks(server)
        if not form.errors:
            check_now(server.checks.all())
            messages.success(request, f"Added {server}. Results appear here as they arrive.")
            return redirect("server", server.pk)
    return render(request, "servers/add.html", {"team": team, "form": form})


def edit_server(request: HttpRequest, server_id: int) -> HttpResponse:
    server = get_server(request, server_id)
    host = display_host(server.host)
    # A server that is named after its host goes on being so when the host changes.
    name = "" if server.name == host else server.name
    initial = {"host": host, "name": name, "family": server.family}
    form = EditServerForm(submitted(request), initial=initial)
    if form.is_valid():
        with writing(form):
            writes.update_server(server, **form.cleaned_data)
        if not form.errors:
            messages.success(request, f"Saved {server}.")
            return redirect("server", server.pk)
    context = {"team": server.team, "server": server, "form": form}
    return render(request, "servers/edit.html", context)


def delete_server(request: HttpRequest, server_id: int) -> HttpResponse:
    server = get_server(request, server_id)
    if request.method == "POST":
        writes.delete_server(server)
        messages.success(request, f"Deleted {server}.")
        return redirect("servers", server.team.slug)
    return render(request, "servers/delete.html", {"team": server.team, "server": server})
