"""Describes each given Python name, as rows of offers. Where it is defined makes no difference."""

import enum
import inspect
import pkgutil
import typing

from common import run, signature
from django.db import models


def describe(names):
    rows = []
    for name in names:
        try:
            found = pkgutil.resolve_name(name)
        except (ImportError, AttributeError):
            continue
        rows += [(f"python {name}", rule, words) for rule, words in offers(name, found)]
    return rows


def offers(name, found):
    if inspect.isclass(found):
        return offers_of_class(found)
    if isinstance(found, enum.Enum):
        return [("has", f"={found.value}")]
    if callable(found) and inspect.isroutine(found):
        return [("takes", signature(found))]
    return [("has", " ".join(choices(name)))]


def offers_of_class(found):
    if issubclass(found, models.Model):
        return [("needs", " ".join(sorted(required_fields(found))))]
    if typing.is_typeddict(found):
        keys, required = found.__required_keys__ | found.__optional_keys__, found.__required_keys__
        return [("has", " ".join(sorted(keys))), ("needs", " ".join(sorted(required)))]
    is_protocol = typing.Protocol in found.__bases__
    if issubclass(found, enum.Enum | models.QuerySet | models.Manager) or is_protocol:
        return [("has", "")]
    # Callers catch an exception by its bases, and unpack a tuple.
    bases = [base.__name__ for base in found.__mro__[1:-1] if base.__module__ == "builtins"]
    has = [("has", " ".join(bases))]
    try:
        return [*has, ("takes", signature(found))]
    except ValueError:  # It has the constructor of a built-in class.
        return has


def required_fields(model):
    """Those without which `objects.create` fails."""
    return [
        field.name
        for field in model._meta.concrete_fields
        if not (field.null or field.blank or field.has_db_default() or field.generated)
        and field.get_default() is None
    ]


def choices(name):
    """Empty unless the name is a model's field."""
    path, _, attribute = name.rpartition(".")
    owner = pkgutil.resolve_name(path) if path else None
    is_model = inspect.isclass(owner) and issubclass(owner, models.Model)
    fields = [each for each in owner._meta.fields if each.name == attribute] if is_model else []
    return [f"={value}" for field in fields for value, _ in field.flatchoices]


run(describe)
