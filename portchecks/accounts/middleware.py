from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone

from portchecks.accounts import audit
from portchecks.accounts.models import ActorKind

Handler = Callable[[HttpRequest], HttpResponseBase]

_VISITOR = audit.Actor(ActorKind.PERSON, "A visitor")


def act_as_person(get_response: Handler) -> Handler:
    """Show times in the signed-in person's zone, and put their name on what they change."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        user = request.user
        actor = audit.person(user) if user.is_authenticated else _VISITOR
        zone = user.time_zone if user.is_authenticated else None
        with audit.acting_as(actor), timezone.override(zone):
            return get_response(request)

    return middleware
