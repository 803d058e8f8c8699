"""What django-allauth asks of a project: passwords, second factors and single sign-on."""

import logging
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone

from portchecks.accounts import vault
from portchecks.accounts.links import password_link_for_key
from portchecks.accounts.models import Invitation

logger = logging.getLogger(__name__)


class AccountAdapter(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return bool(settings.PORTCHECKS_OPEN_SIGNUP)

    def get_reset_password_from_key_url(self, key: str) -> str:
        return password_link_for_key(key)

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        try:
            super().send_mail(template_prefix, email, context)
        except OSError as error:  # SMTP's errors among them.
            # The page must not differ, or it would tell a stranger which addresses have accounts.
            logger.error("Could not send account mail to %s: %s", email, error)


class SecondFactorAdapter(DefaultMFAAdapter):
    def encrypt(self, text: str) -> str:
        return vault.encrypt(text)

    def decrypt(self, encrypted_text: str) -> str:
        return vault.decrypt(encrypted_text)


class SingleSignOnAdapter(DefaultSocialAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest, sociallogin: Any) -> bool:
        """Only for an address that the provider has verified, and that is welcome here."""
        verified = [each.email.lower() for each in sociallogin.email_addresses if each.verified]
        invited = Invitation.objects.filter(email__in=verified, expires_at__gt=timezone.now())
        return bool(verified) and (settings.PORTCHECKS_OPEN_SIGNUP or invited.exists())
