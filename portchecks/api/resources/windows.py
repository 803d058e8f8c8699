from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from monitoring.recurrence import Repeat
from portchecks.api.base import OwnField, Resource
from portchecks.inventory import maintenance
from portchecks.inventory.models import Server, Window


@extend_schema_field({"type": "string", "pattern": "^[0-2][0-9]:[0-5][0-9]$"})
class WallClockField(serializers.TimeField):
    format = "%H:%M"


class WindowSerializer(serializers.Serializer):
    id = serializers.IntegerField(read_only=True)
    name = serializers.CharField()
    server = OwnField(Server, required=False, allow_null=True)
    tag = serializers.CharField(required=False, allow_blank=True)
    first_day = serializers.DateField()
    at = WallClockField()
    time_zone = serializers.CharField(required=False)
    minutes = serializers.IntegerField(min_value=1, max_value=maintenance.MAX_MINUTES)
    repeat = serializers.ChoiceField([each.value for each in Repeat], required=False)
    weekdays = serializers.ListField(
        child=serializers.IntegerField(min_value=0, max_value=6),
        required=False,
        help_text="Monday is 0",
    )
    in_force_until = serializers.SerializerMethodField()

    def get_in_force_until(self, window: Window) -> datetime | None:
        return window.recurrence.end_of_current(timezone.now())


class Windows(Resource):
    serializer_class = WindowSerializer

    def get_queryset(self) -> QuerySet[Window]:
        return Window.objects.of(self.team)

    def add(self, fields: dict[str, Any]) -> Window:
        return maintenance.save_window(Window(team=self.team), **fields)

    def change(self, row: Window, fields: dict[str, Any]) -> None:
        maintenance.save_window(row, **fields)

    def perform_destroy(self, window: Window) -> None:
        maintenance.delete_window(window)
