"""Mail to operators. It goes straight to the mail server, past the outbox and its lane."""

import logging
from collections.abc import Sequence

from django.conf import settings
from django.core.mail import EmailMessage

from portchecks.accounts.models import User
from portchecks.operations.health import LaneHealth

logger = logging.getLogger(__name__)


def operator_addresses() -> list[str]:
    staff = User.objects.filter(is_staff=True, is_active=True).values_list("email", flat=True)
    return sorted({*staff, *settings.PORTCHECKS_OPERATOR_EMAILS})


def tell_of_lanes(operators: Sequence[str], lanes: Sequence[LaneHealth]) -> bool:
    """The lanes are all unhealthy, or all healthy again."""
    state = "healthy again" if lanes[0].healthy else "unhealthy"
    paragraphs = [
        "\n".join([f"{lane.queue} is {state}.", *(f"- {problem}" for problem in lane.problems)])
        for lane in lanes
    ]
    names = ", ".join(lane.queue for lane in lanes)
    link = f"{settings.PORTCHECKS_BASE_URL}/operations/"
    return _send(operators, f"Lanes {state}: {names}", "\n\n".join([*paragraphs, link]))


def tell_database_is_away(operators: Sequence[str], error: str) -> bool:
    return _send(operators, "The database cannot be reached", f"Nothing is probed.\n\n{error}")


def tell_database_is_back(operators: Sequence[str]) -> bool:
    return _send(operators, "The database is back", "Probing resumes by itself.")


def _send(operators: Sequence[str], subject: str, body: str) -> bool:
    """Returns whether it went. If not, the next round tries again."""
    headers = {"Auto-Submitted": "auto-generated"}
    try:
        return bool(
            EmailMessage(f"[Portchecks] {subject}", body, to=operators, headers=headers).send()
        )
    except OSError as error:
        logger.error("Operators could not be told %r: %s", subject, error)
        return False
