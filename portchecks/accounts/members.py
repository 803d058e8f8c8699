"""Who is in a team, and in which role. A refusal is a ValidationError."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.mail import send_mail
from django.db import transaction
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone

from portchecks.accounts import audit, vault
from portchecks.accounts.models import AuditEntry, Invitation, Membership, Role, Team, User

INVITATION_DAYS = 7
MAX_INVITATIONS_A_DAY = 50


def is_only_owner(membership: Membership) -> bool:
    owners = Membership.objects.filter(team=membership.team_id, role=Role.OWNER)
    return list(owners.values_list("pk", flat=True)) == [membership.pk]


@transaction.atomic
def set_role(membership: Membership, role: Role) -> None:
    if role != Role.OWNER:
        _require_another_owner(membership)
    audit.record(
        membership.team,
        "changed",
        "member",
        membership.user.email,
        before={"role": membership.role},
        after={"role": role},
    )
    Membership.objects.filter(pk=membership.pk).update(role=role)


@transaction.atomic
def remove(membership: Membership) -> None:
    _require_another_owner(membership)
    audit.record(membership.team, "removed", "member", membership.user.email)
    membership.delete()


def invite(team: Team, email: str, role: Role, by: User) -> None:
    """Inviting an address again replaces its link."""
    email, token, now = email.lower(), secrets.token_urlsafe(24), timezone.now()
    if team.members.filter(email__iexact=email).exists():
        raise ValidationError({"email": f"{email} is in the team already."})
    today = AuditEntry.objects.filter(team=team, action="invited", at__gt=now - timedelta(days=1))
    if today.count() >= MAX_INVITATIONS_A_DAY:
        raise ValidationError(f"A team can send {MAX_INVITATIONS_A_DAY} invitations a day.")
    context = {
        "team": team,
        "by": by,
        "role": role,
        "days": INVITATION_DAYS,
        "link": settings.PORTCHECKS_BASE_URL + reverse("invitation", args=[token]),
    }
    # Sent first, since a slow mail server must not be waited for inside a transaction.
    try:
        text = render_to_string("emails/invitation.txt", context)
        send_mail("An invitation to Portchecks", text, None, [email])
    except OSError:
        raise ValidationError("The mail server did not take the invitation. Try again.") from None
    with transaction.atomic():
        Invitation.objects.update_or_create(
            team=team,
            email=email,
            defaults={
                "role": role,
                "token_hash": vault.fingerprint(token),
                "expires_at": now + timedelta(days=INVITATION_DAYS),
            },
        )
        audit.record(team, "invited", "member", email, after={"role": role})


@transaction.atomic
def withdraw(invitation: Invitation) -> None:
    audit.record(invitation.team, "withdrew", "invitation", invitation.email)
    invitation.delete()


def find_invitation(token: str) -> Invitation | None:
    valid = Invitation.objects.filter(expires_at__gt=timezone.now()).select_related("team")
    return valid.filter(token_hash=vault.fingerprint(token)).first()


@transaction.atomic
def accept(invitation: Invitation, user: User) -> None:
    team = invitation.team
    Membership.objects.get_or_create(team=team, user=user, defaults={"role": invitation.role})
    with audit.acting_as(audit.person(user)):
        audit.record(team, "joined", "team", team.name, after={"role": invitation.role})
    invitation.delete()


def _require_another_owner(membership: Membership) -> None:
    # Locked, or two owners could each step down in favour of the other.
    list(Membership.objects.filter(team=membership.team_id).order_by("pk").select_for_update())
    if is_only_owner(membership):
        raise ValidationError("A team must keep an owner. Make someone else an owner first.")
