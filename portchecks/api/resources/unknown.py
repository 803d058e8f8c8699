from typing import Any

from rest_framework import exceptions
from rest_framework.views import APIView


class Unknown(APIView):
    """Any other path, so that its 404 has the form of every error."""

    schema = None

    def initial(self, *arguments: Any, **options: Any) -> None:
        raise exceptions.NotFound("There is no such path. Paths end with a slash.")
