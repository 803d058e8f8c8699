from typing import Any

from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone

from portchecks.accounts.models import Invitation


class SingleSignOnAdapter(DefaultSocialAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest, sociallogin: Any) -> bool:
        """Only for an address that the provider has verified, and that is welcome here."""
        verified = [each.email.lower() for each in sociallogin.email_addresses if each.verified]
        invited = Invitation.objects.filter(email__in=verified, expires_at__gt=timezone.now())
        return bool(verified) and (settings.PORTCHECKS_OPEN_SIGNUP or invited.exists())
