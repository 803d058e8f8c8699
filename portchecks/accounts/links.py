"""One-time links. They start with the base URL, never with a request's Host header."""

from datetime import timedelta

from allauth.account.forms import default_token_generator
from allauth.account.utils import user_pk_to_url_str
from django.conf import settings
from django.core import signing
from django.urls import reverse

from portchecks.accounts.models import User

FIRST_OPERATOR_LINK_LIFETIME = timedelta(days=1)
_SALT = "first operator"


def first_operator_link() -> str | None:
    """The link that creates the operator and a team, or None once there is an operator."""
    if operator_exists():
        return None
    token = signing.TimestampSigner(salt=_SALT, sep=".").sign("operator")
    return _absolute(reverse("setup", args=[token]))


def is_first_operator_token(token: str) -> bool:
    try:
        signing.TimestampSigner(salt=_SALT, sep=".").unsign(token, FIRST_OPERATOR_LINK_LIFETIME)
    except signing.BadSignature:
        return False
    return not operator_exists()


def operator_exists() -> bool:
    return User.objects.filter(is_staff=True).exists()


def password_link(user: User) -> str:
    """The link that sets this person's password and signs them in."""
    token = default_token_generator.make_token(user)
    return password_link_for_key(f"{user_pk_to_url_str(user)}-{token}")


def password_link_for_key(key: str) -> str:
    return _absolute(reverse("account_reset_password_from_key", args=key.split("-", 1)))


def _absolute(path: str) -> str:
    return f"{settings.PORTCHECKS_BASE_URL}{path}"
