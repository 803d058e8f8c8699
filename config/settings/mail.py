"""Where mail goes: to the server in EMAIL_URL, or else to files in the data folder."""

from typing import Any
from urllib.parse import urlparse

from django.core.exceptions import ImproperlyConfigured
from django.core.mail.message import sanitize_address

from config.settings.environment import DATA_DIR, env

# django-environ leaves a missing port as None, and takes smtps to mean STARTTLS.
_DEFAULT_PORTS = {"smtp": 25, "smtp+tls": 587, "smtps": 587, "smtp+ssl": 465}


def _bad_url(cause: str) -> ImproperlyConfigured:
    # The value is not repeated, since it may hold a password.
    return ImproperlyConfigured(
        f"EMAIL_URL {cause}. Write it as smtp+tls://USER:PASSWORD@HOST:PORT, or with smtp:// or "
        "smtp+ssl://, and percent-encode any / ? # [ ] in the user and password."
    )


def _smtp_settings(text: str) -> dict[str, Any]:
    try:
        url = urlparse(text)
        port = url.port
    except ValueError:
        raise _bad_url("has no valid host and port") from None
    if url.scheme not in _DEFAULT_PORTS:
        raise _bad_url("has an unknown scheme")
    if not url.hostname or url.path not in ("", "/") or url.fragment:
        raise _bad_url("has no valid host and port")
    if bool(url.username) != bool(url.password):
        raise _bad_url("needs both a user and a password, or neither")

    parsed: dict[str, Any] = env.email_url_config(url)
    if parsed.pop("OPTIONS", None):
        raise _bad_url("has an unknown option")
    for flag in ("EMAIL_USE_TLS", "EMAIL_USE_SSL"):
        # From the query they come as text, in which "False" would be true.
        parsed[flag] = env.parse_value(str(parsed.get(flag, False)), bool)
    if parsed["EMAIL_USE_TLS"] and parsed["EMAIL_USE_SSL"]:
        raise _bad_url("asks for both STARTTLS and implicit TLS")
    if port == 465 and parsed["EMAIL_USE_TLS"]:
        raise _bad_url("asks for STARTTLS on port 465, which needs smtp+ssl://")
    return parsed | {"EMAIL_PORT": port or _DEFAULT_PORTS[url.scheme]}


def _sender(text: str) -> str:
    try:
        sanitize_address(text, "utf-8")
        if "@" in text:
            return text
    except ValueError:
        pass
    raise ImproperlyConfigured(
        f"PORTCHECKS_FROM_EMAIL must be one address, such as Portchecks <alerts@example.com>, "
        f"not {text!r}."
    )


if _url := env.str("EMAIL_URL", "").strip():
    globals().update(_smtp_settings(_url))
    EMAIL_FILE_PATH = ""
else:
    EMAIL_BACKEND = "portchecks.alerts.mail.EmailBackend"
    EMAIL_FILE_PATH = str(DATA_DIR / "mail")

EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = _sender(
    env.str("PORTCHECKS_FROM_EMAIL", "").strip() or "Portchecks <portchecks@localhost>"
)
