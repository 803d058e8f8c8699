"""What OpenAPI cannot work out from the views."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema

from portchecks.api.errors import ErrorSerializer


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = "portchecks.api.access.BearerToken"
    name = "token"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class SchemaWithErrors(AutoSchema):
    def get_operation(self, *arguments: Any, **options: Any) -> Any:
        if operation := super().get_operation(*arguments, **options):
            schema = self.resolve_serializer(ErrorSerializer, "response").ref
            content = {"application/json": {"schema": schema}}
            operation["responses"]["4XX"] = {"description": "A refusal", "content": content}
            operation["responses"]["5XX"] = {"description": "A failure", "content": content}
        return operation
