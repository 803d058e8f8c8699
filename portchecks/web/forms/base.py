from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest, QueryDict


def submitted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


@contextmanager
def writing(form: forms.BaseForm) -> Iterator[None]:
    """Write all or nothing. What the write path refuses goes on the form, and is not raised."""
    try:
        with transaction.atomic():
            yield
    except ValidationError as refusal:
        for field, errors in refusal.update_error_dict({}).items():
            form.add_error(field if field in form.fields else None, ValidationError(errors))
