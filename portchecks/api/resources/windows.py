from datetime import datetime
from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from monitoring.recurrence import Repeat
from portchecks.api.base import OwnField, Resource
from portchecks.inventory import maintenance, window_outlook
from portchecks.inventory.models import Server, Tag, Window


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
    next_starts = serializers.SerializerMethodField(help_text="Up to three")
    warnings = serializers.SerializerMethodField(help_text="Why it will not apply as it seems to")

    def get_in_force_until(self, window: Window) -> datetime | None:
        return window.recurrence.end_of_current(timezone.now())

    def get_next_starts(self, window: Window) -> list[datetime]:
        return window_outlook.next_starts(window, timezone.now())

    def get_warnings(self, window: Window) -> list[str]:
        doubts = window_outlook.doubts(window, self._tags_in_use, timezone.now())
        if hasattr(self, "initial_data"):  # Only the answer to a write knows what was dropped.
            sent = self.validated_data.get("weekdays", [])
            doubts |= window_outlook.doubt_of_weekdays(window.repeat, sent)
        return list(doubts.values())

    @cached_property
    def _tags_in_use(self) -> set[str]:
        return set(Tag.objects.of(self.context["view"].team).names())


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
