from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from portchecks.accounts.links import is_first_operator_token
from portchecks.accounts.teams import create_first_operator
from portchecks.web.forms.base import submitted
from portchecks.web.forms.setup import SetupForm


@login_not_required
@never_cache
def setup(request: HttpRequest, token: str) -> HttpResponse:
    if not is_first_operator_token(token):
        return render(request, "setup/spent.html", status=404)
    form = SetupForm(submitted(request))
    if form.is_valid():
        fields = form.cleaned_data
        user, team = create_first_operator(fields["email"], fields["password"], fields["team"])
        login(request, user)
        return redirect("servers", team.slug)
    return render(request, "setup/form.html", {"form": form})
