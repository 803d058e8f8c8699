"""Secrets at rest: encrypted when they must be read back, and hashed when they need not be."""

import hashlib
from base64 import urlsafe_b64encode
from functools import lru_cache

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings


class Unreadable(Exception):
    pass


def encrypt(text: str) -> str:
    return _keys().encrypt(text.encode()).decode()


def decrypt(token: str) -> str:
    try:
        return _keys().decrypt(token).decode()
    except InvalidToken:
        raise Unreadable(
            "A secret was encrypted with another SECRET_KEY, or with a key that "
            "PORTCHECKS_ENCRYPTION_KEYS no longer lists."
        ) from None


def can_decrypt(token: str) -> bool:
    try:
        decrypt(token)
    except Unreadable:
        return False
    return True


def fingerprint(token: str) -> str:
    """For random tokens. They cannot be guessed, so a slow hash would add nothing."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _keys() -> MultiFernet:
    return _derived(*settings.PORTCHECKS_ENCRYPTION_KEYS, settings.SECRET_KEY)


@lru_cache(maxsize=1)
def _derived(*keys: str) -> MultiFernet:
    digests = (hashlib.sha256(f"portchecks vault {key}".encode()).digest() for key in keys)
    return MultiFernet([Fernet(urlsafe_b64encode(digest)) for digest in digests])
