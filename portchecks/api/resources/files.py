import io

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from portchecks.api.base import TeamView
from portchecks.inventory.exporting import MEDIA_TYPES, download
from portchecks.inventory.importing import import_file
from portchecks.inventory.importing.report import describe

_MOST_OF_A_KIND = 100


class ImportOptionsSerializer(serializers.Serializer):
    dry_run = serializers.BooleanField(default=False)
    prune = serializers.BooleanField(default=False)


class ImportedSerializer(serializers.Serializer):
    created = serializers.IntegerField()
    changed = serializers.IntegerField()
    unchanged = serializers.IntegerField()
    deleted = serializers.IntegerField()
    report = serializers.ListField(child=serializers.CharField())


class FormatSerializer(serializers.Serializer):
    format = serializers.ChoiceField(list(MEDIA_TYPES), default="csv")


class Import(TeamView):
    parser_classes = (MultiPartParser,)

    @extend_schema(
        request={"application/octet-stream": OpenApiTypes.BINARY},
        parameters=[ImportOptionsSerializer],
        responses=ImportedSerializer,
    )
    def post(self, request: Request) -> Response:
        """The body is the file, in any format that can be imported. The counts are of checks."""
        options = self.valid(ImportOptionsSerializer, request.query_params.dict())
        is_form = request.content_type.startswith("multipart/form-data")
        file = next(request.FILES.values(), None) if is_form else request.stream
        plan = import_file(self.team, file or io.BytesIO(), **options)
        return Response(
            {
                "created": len(plan.new_checks),
                "changed": len(plan.changed_checks),
                "unchanged": plan.unchanged_checks,
                "deleted": len(plan.pruned_checks),
                "report": list(describe(plan, most=_MOST_OF_A_KIND)),
            }
        )


class Export(TeamView):
    @extend_schema(
        parameters=[FormatSerializer],
        responses={(200, media_type): OpenApiTypes.ANY for media_type in MEDIA_TYPES.values()},
    )
    def get(self, request: Request) -> HttpResponse:
        return download(self.team, self.valid(FormatSerializer, request.query_params)["format"])
