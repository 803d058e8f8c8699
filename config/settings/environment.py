"""Where values come from: the environment, then `.env` in the data folder."""

import os
import secrets
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import environ
import platformdirs
from django.core.exceptions import ImproperlyConfigured

_Value = TypeVar("_Value")


def text(name: str, default: str = "") -> str:
    """An empty value counts as unset."""
    return os.environ.get(name, "").strip() or default


def parsed(name: str, parse: Callable[[str], _Value], default: str = "") -> _Value:
    try:
        return parse(text(name, default))
    except ValueError as error:
        raise ImproperlyConfigured(f"{name}: {error}") from None


def count(name: str, default: int) -> int:
    return parsed(name, positive, str(default)) if text(name) else default


def flag(name: str) -> bool:
    value = text(name, "false").lower()
    if value not in {"true", "yes", "on", "1", "false", "no", "off", "0"}:
        raise ImproperlyConfigured(f"{name}: write true or false, not {value!r}.")
    return value in {"true", "yes", "on", "1"}


def positive(value: str) -> int:
    if not value.isdecimal() or not int(value):
        raise ValueError(f"{value!r} is not a whole number above zero.")
    return int(value)


env = environ.Env()

DATA_DIR = Path(text("PORTCHECKS_DATA_DIR") or platformdirs.user_data_dir("portchecks"))
DATA_DIR = DATA_DIR.expanduser().resolve()
try:
    DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
except OSError as error:
    raise ImproperlyConfigured(f"PORTCHECKS_DATA_DIR cannot be made: {error}") from None
env.read_env(DATA_DIR / ".env", encoding="utf-8-sig")


def kept_secret(path: Path) -> str:
    """The secret in `path`, generated on first use and readable by its owner alone."""
    try:
        if not path.exists():
            _generate(path)
        secret = path.read_text().strip()
    except OSError as error:
        raise ImproperlyConfigured(f"{path} cannot be used: {error.strerror}.") from None
    if not secret:
        raise ImproperlyConfigured(f"{path} is empty. Restore it, or delete it to get a new one.")
    return secret


def _generate(path: Path) -> None:
    # Several processes may start at once. A hard link appears whole, and only one can make it.
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        draft.write(secrets.token_urlsafe(50))
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            path.hardlink_to(draft.name)
