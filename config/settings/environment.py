"""Where values come from: the environment, then `.env` in the data folder."""

import os
from collections.abc import Callable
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
