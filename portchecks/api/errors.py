"""The one form of every error."""

from typing import Any

from django.core import exceptions as django
from django.http import Http404
from rest_framework import exceptions, serializers, views
from rest_framework.response import Response
from rest_framework.views import APIView

from portchecks.inventory.importing import ImportRefused

_WHOLE = {django.NON_FIELD_ERRORS, "non_field_errors"}


class ErrorDetailSerializer(serializers.Serializer):
    code = serializers.CharField()
    message = serializers.CharField()

    def get_fields(self) -> dict[str, Any]:
        sentences = serializers.ListField(child=serializers.CharField())
        return {**super().get_fields(), "fields": serializers.DictField(child=sentences)}


class ErrorSerializer(serializers.Serializer):
    error = ErrorDetailSerializer()


def as_error(error: Exception, context: dict[str, Any]) -> Response | None:
    match error:
        case django.ValidationError():
            error = exceptions.ValidationError(serializers.as_serializer_error(error))
        case ImportRefused():
            error = exceptions.ValidationError({"file": list(map(str, error.problems))})
        case django.RequestDataTooBig() | RecursionError():
            error = exceptions.ParseError("The request is too large, or nests too deeply.")
        case Http404():
            error = exceptions.NotFound()
    if (response := views.exception_handler(error, context)) is None:
        return None
    detail: Any = getattr(error, "detail", "")
    named = (
        {name: _sentences(each) for name, each in detail.items()}
        if isinstance(detail, dict)
        else {}
    )
    first = next((f"{name}: {each[0]}" for name, each in named.items() if name not in _WHOLE), "")
    response.data = {
        "error": {
            "code": getattr(error, "default_code", "error"),
            "message": first or _sentences(detail)[0],
            "fields": {name: each for name, each in named.items() if name not in _WHOLE},
        }
    }
    return response


def _sentences(detail: Any) -> list[str]:
    if isinstance(detail, dict | list):
        parts = detail.values() if isinstance(detail, dict) else detail
        return [sentence for part in parts for sentence in _sentences(part)]
    return [str(detail).encode(errors="replace").decode()]


class Unknown(APIView):
    """Any other path, so that its 404 has the form of every error."""

    schema = None

    def initial(self, *arguments: Any, **options: Any) -> None:
        raise exceptions.NotFound("There is no such path. Paths end with a slash.")
