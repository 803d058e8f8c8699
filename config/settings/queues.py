"""The broker, and what beat sends to which lane."""

from typing import Any

from config.settings.environment import DATA_DIR, env
from monitoring.lanes import ALERTS, HOURLY, PROBE_LANES, TICK_SECONDS

CELERY_BROKER_URL = env.str("REDIS_URL", "") or f"sqla+sqlite:///{DATA_DIR / 'broker.sqlite3'}"
CELERY_TASK_IGNORE_RESULT = True
CELERY_BEAT_SCHEDULER = "django_celery_beat.schedulers:DatabaseScheduler"


def _every(seconds: int, task: str, queue: str, *args: str) -> dict[str, Any]:
    return {
        "task": task,
        "schedule": seconds,
        "args": args,
        "options": {"queue": queue, "expire_seconds": 2 * seconds},
    }


CELERY_BEAT_SCHEDULE = {
    **{
        f"tick {lane.queue}": _every(TICK_SECONDS, "probing.tick", lane.queue, lane.queue)
        for lane in PROBE_LANES
    },
    "deliver alerts": _every(TICK_SECONDS, "alerts.deliver", ALERTS.queue),
    "keep history": _every(30, "probing.keep_history", HOURLY.queue),
}
