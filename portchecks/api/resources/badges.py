from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.urls import reverse
from rest_framework import serializers

from portchecks.api.base import OwnField, Resource
from portchecks.inventory import badges
from portchecks.inventory.models import Badge, Server


class BadgeSerializer(serializers.Serializer):
    id = serializers.IntegerField(read_only=True)
    server = OwnField(Server, required=False, allow_null=True)
    tag = serializers.CharField(required=False, allow_blank=True)
    url = serializers.SerializerMethodField()

    def get_url(self, badge: Badge) -> str:
        return f"{settings.PORTCHECKS_BASE_URL}{reverse('badge', args=[badge.token])}"


class Badges(Resource):
    serializer_class = BadgeSerializer
    http_method_names = ("get", "post", "delete", "head", "options")

    def get_queryset(self) -> QuerySet[Badge]:
        return Badge.objects.filter(team=self.team)

    def add(self, fields: dict[str, Any]) -> Badge:
        return badges.create_badge(self.team, **fields)

    def perform_destroy(self, badge: Badge) -> None:
        badges.delete_badge(badge)
