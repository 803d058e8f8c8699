"""What every resource shares: the team's own rows, and writing through the write path."""

from datetime import datetime
from typing import Any, cast

from django.db import transaction
from django.db.models import Model, QuerySet
from drf_spectacular.utils import extend_schema_field
from rest_framework import exceptions, serializers, viewsets
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request
from rest_framework.views import APIView

from monitoring.clock import to_datetime
from monitoring.intervals import SPELLINGS, parse_interval
from portchecks import connections
from portchecks.accounts import audit
from portchecks.accounts.models import ActorKind, Team


class _AlwaysJson(DefaultContentNegotiation):
    """Or asking for text/csv would be refused before the view that returns it."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


class TeamView(APIView):
    content_negotiation_class = _AlwaysJson

    @property
    def team(self) -> Team:
        # The schema is generated with no token.
        return cast(Team, getattr(getattr(self.request, "auth", None), "team", Team(pk=0)))

    def dispatch(self, *arguments: Any, **options: Any) -> Any:
        with audit.acting_as(audit.actor()):  # So that the token's name ends with the request.
            return super().dispatch(*arguments, **options)

    def initial(self, request: Request, *arguments: Any, **options: Any) -> None:
        super().initial(request, *arguments, **options)
        if not connections.take_teams_turn(self.team.pk, connections.TURN_SECONDS):
            raise exceptions.Throttled(
                connections.TURN_SECONDS, "Too many of the team's requests are under way."
            )
        audit.act_as(audit.Actor(ActorKind.TOKEN, request.auth.name))

    def valid(self, serializer: type[serializers.Serializer], data: Any) -> dict[str, Any]:
        checked = serializer(data=data, context={"view": self})
        checked.is_valid(raise_exception=True)
        return dict(checked.validated_data)


class Resource(TeamView, viewsets.ModelViewSet):
    """Subclasses give `get_queryset`, `add`, `change` and `perform_destroy`."""

    lookup_value_regex = r"[0-9]{1,18}"

    def add(self, fields: dict[str, Any]) -> Model:
        raise NotImplementedError

    def change(self, row: Any, fields: dict[str, Any]) -> None:
        raise NotImplementedError

    @transaction.atomic
    def perform_create(self, serializer: serializers.Serializer) -> None:
        serializer.instance = self.get_queryset().get(
            pk=self.add(dict(serializer.validated_data)).pk
        )

    @transaction.atomic
    def perform_update(self, serializer: serializers.Serializer) -> None:
        self.change(serializer.instance, dict(serializer.validated_data))
        serializer.instance = self.get_queryset().get(pk=serializer.instance.pk)


@extend_schema_field({"type": "integer"})
class OwnField(serializers.PrimaryKeyRelatedField):
    """The id of one of the team's own rows."""

    def __init__(self, model: type[Model], **options: Any) -> None:
        self._model = model
        super().__init__(pk_field=serializers.IntegerField(min_value=1, max_value=2**62), **options)

    def get_queryset(self) -> QuerySet[Any]:
        return self._model._default_manager.filter(team=self.context["view"].team)


@extend_schema_field({"type": "string", "enum": list(SPELLINGS.values())})
class IntervalField(serializers.Field):
    def to_representation(self, value: int) -> str:
        return SPELLINGS[value]

    def to_internal_value(self, data: object) -> int:
        try:
            return parse_interval(str(data)[:100])
        except ValueError as error:
            raise serializers.ValidationError(str(error)) from None


class InstantField(serializers.DateTimeField):
    """Reads milliseconds since the epoch."""

    def to_representation(self, value: int | datetime) -> Any:
        return super().to_representation(to_datetime(value) if isinstance(value, int) else value)


class SentenceSerializer(serializers.Serializer):
    message = serializers.CharField()


def words(**options: Any) -> serializers.ListField:
    return serializers.ListField(
        child=serializers.CharField(), max_length=100, required=False, **options
    )
