import logging
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.conf import settings
from django.http import HttpRequest

from portchecks.accounts.links import password_link_for_key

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
