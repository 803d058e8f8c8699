from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest, QueryDict


def submitted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


@contextmanager
def writing(form: forms.BaseForm, **field_for: str) -> Iterator[None]:
    """Write all or nothing, and show what the write path refuses on the form.

    `field_for` names the form's field for a refusal that the write path files under another name.
    """
    try:
        with transaction.atomic():
            yield
    except ValidationError as refusal:
        for name, errors in refusal.update_error_dict({}).items():
            field = field_for.get(name, name)
            form.add_error(field if field in form.fields else None, ValidationError(errors))
