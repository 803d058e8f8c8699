import django_filters
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from portchecks.alerts.incidents import acknowledging
from portchecks.alerts.models import Delivery, Incident
from portchecks.api.base import Resource, TeamView


class IncidentSerializer(serializers.ModelSerializer):
    check = serializers.IntegerField(source="port_check_id", allow_null=True)

    class Meta:
        model = Incident
        fields = (
            "id", "check", "server", "server_name", "host", "port", "label", "kind", "expected",
            "observed", "reason", "address", "flapping", "first_seen_at", "opened_at",
            "acknowledged_at", "acknowledged_by", "note", "resolved_at", "resolution",
        )  # fmt: skip


class DeliverySerializer(serializers.ModelSerializer):
    class Meta:
        model = Delivery
        fields = (
            "id",
            "event",
            "channel",
            "recipient",
            "state",
            "attempts",
            "error",
            "created_at",
            "sent_at",
        )


class NoteSerializer(serializers.Serializer):
    note = serializers.CharField(default="", allow_blank=True)


class IncidentFilter(django_filters.FilterSet):
    open = django_filters.BooleanFilter("resolved_at", lookup_expr="isnull")
    kind = django_filters.ChoiceFilter(choices=Incident.Kind.choices)
    server = django_filters.NumberFilter(max_value=2**62, min_value=0)
    check = django_filters.NumberFilter("port_check", max_value=2**62, min_value=0)


class Incidents(TeamView, viewsets.ReadOnlyModelViewSet):
    serializer_class = IncidentSerializer
    filterset_class = IncidentFilter
    lookup_value_regex = Resource.lookup_value_regex

    def get_queryset(self) -> QuerySet[Incident]:
        return Incident.objects.of(self.team)

    @extend_schema(request=NoteSerializer)
    @action(["post"], detail=True)
    def acknowledge(self, request: Request, pk: str) -> Response:
        chosen = Incident.objects.filter(pk=self.get_object().pk)
        acknowledging.acknowledge(
            self.team, chosen, self.valid(NoteSerializer, request.data)["note"]
        )
        return Response(IncidentSerializer(chosen.get()).data)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def expect(self, request: Request, pk: str) -> Response:
        """Make what was observed the expected state, and close the incident."""
        acknowledging.expect_it(incident := self.get_object())
        incident.refresh_from_db()
        return Response(IncidentSerializer(incident).data)

    @extend_schema(responses=DeliverySerializer(many=True))
    @action(["get"], detail=True, filterset_class=None)
    def deliveries(self, request: Request, pk: str) -> Response:
        """Who was told, when, and with what result."""
        page = self.paginate_queryset(self.get_object().deliveries.all())
        return self.get_paginated_response(DeliverySerializer(page, many=True).data)
