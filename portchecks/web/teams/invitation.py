from django import forms
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from portchecks.accounts import members
from portchecks.accounts.models import User
from portchecks.accounts.teams import find_or_create_user, forget_unverified
from portchecks.web.forms.base import submitted
from portchecks.web.forms.page import form_page
from portchecks.web.forms.setup import new_password_field


class PasswordForm(forms.Form):
    password = new_password_field()


@login_not_required
@never_cache
def invitation(request: HttpRequest, token: str) -> HttpResponse:
    if not (found := members.find_invitation(token)):
        return render(request, "teams/spent_invitation.html", status=404)
    forget_unverified(found.email)
    user = User.objects.filter(email__iexact=found.email).first()
    # The link proves the mailbox. It must not stand in for an account's password or second factor.
    if user and not request.user.is_authenticated:
        return redirect_to_login(request.path)
    if request.user.is_authenticated and request.user != user:
        return render(request, "teams/spent_invitation.html", {"invited": found.email}, status=403)
    form = forms.Form(submitted(request)) if user else PasswordForm(submitted(request))
    if form.is_valid():
        with transaction.atomic():
            if not user:
                user = find_or_create_user(found.email)
                user.set_password(form.cleaned_data["password"])
                user.save()
                login(request, user)
            members.accept(found, user)
        return redirect("servers", found.team.slug)
    explanation = f"You are invited as {found.email}, with the role of {found.role}."
    return form_page(
        request, None, f"Join {found.team}", "/", form=form, explanation=explanation, submit="Join"
    )
