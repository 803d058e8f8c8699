"""A team's members and invitations."""

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from portchecks.accounts import members
from portchecks.accounts.models import Invitation, Membership, Role
from portchecks.inventory.models import Check
from portchecks.web.access import get_own, get_team, person
from portchecks.web.forms.base import submitted, writing
from portchecks.web.forms.page import form_page


class InviteForm(forms.Form):
    email = forms.EmailField(max_length=254)
    role = forms.ChoiceField(
        choices=Role.choices,
        initial=Role.EDITOR,
        help_text="A viewer reads. An editor changes servers and alerts. An owner manages people.",
    )


def people(request: HttpRequest, slug: str) -> HttpResponse:
    team = get_team(request, slug, role=Role.OWNER if request.method == "POST" else None)
    form = InviteForm(submitted(request))
    if form.is_valid():
        try:
            members.invite(team, by=person(request), **form.cleaned_data)
        except ValidationError as refusal:
            form.add_error(None, refusal)
        else:
            messages.success(request, f"Invited {form.cleaned_data['email']}.")
            return redirect("team_settings", slug)
    context = {
        "team": team,
        "form": form,
        "roles": Role.choices,
        "memberships": team.memberships.select_related("user").order_by("user__email"),
        "invitations": team.invitations.order_by("email"),
        "checks": Check.objects.of(team).count(),
    }
    return render(request, "settings/people.html", context)


@require_POST
def change_member(request: HttpRequest, member_id: int) -> HttpResponse:
    membership = get_own(request, Membership, member_id, role=Role.OWNER)
    try:
        if "remove" in request.POST:
            members.remove(membership)
        elif request.POST.get("role") in Role.values:
            members.set_role(membership, Role(request.POST["role"]))
    except ValidationError as refusal:
        messages.error(request, refusal.messages[0])
    if membership.pk is None and membership.user == request.user:
        return redirect("home")
    return redirect("team_settings", membership.team.slug)


@require_POST
def withdraw(request: HttpRequest, invitation_id: int) -> HttpResponse:
    invitation = get_own(request, Invitation, invitation_id, role=Role.OWNER)
    members.withdraw(invitation)
    return redirect("team_settings", invitation.team.slug)


def leave(request: HttpRequest, slug: str) -> HttpResponse:
    team, form = get_team(request, slug, role=Role.VIEWER), forms.Form(submitted(request))
    if form.is_valid():
        with writing(form):
            members.remove(team.memberships.get(user=person(request)))
            return redirect("home")
    return form_page(
        request,
        team,
        f"Leave {team}?",
        reverse("team_settings", args=[slug]),
        form=form,
        explanation="You stop getting its alerts, and need an invitation to come back.",
        destroys="Leave team",
    )
