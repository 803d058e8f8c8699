from django.conf import settings
from django.http import HttpRequest

from monitoring.lanes import ALERTS, HOURLY, MINUTELY, SWEEPS
from portchecks.operations import watchdog
from portchecks.operations.models import Alarm

_DELAYS = {
    MINUTELY.queue: "Checks that run more often than hourly may be late.",
    HOURLY.queue: "Hourly and daily checks may be late.",
    ALERTS.queue: "Alerts may be late, but none is lost.",
    SWEEPS.queue: "Sweeps may be late.",
}


def installation(request: HttpRequest) -> dict[str, object]:
    return {
        "mail_folder": settings.EMAIL_FILE_PATH,
        "outage": watchdog.current_outage(),
        "delays": _delays,
        "open_signup": settings.PORTCHECKS_OPEN_SIGNUP,
        "oidc_name": settings.PORTCHECKS_OIDC_NAME,
    }


def _delays() -> list[str]:
    """What customers should know of the lanes. Called only by a page that shows the banner."""
    unhealthy = set(
        Alarm.objects.filter(healthy=False, is_contained=False).values_list("queue", flat=True)
    )
    return [sentence for queue, sentence in _DELAYS.items() if queue in unhealthy]
