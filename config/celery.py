from functools import cached_property
from typing import Any

import django
from celery import Celery, platforms

# Celery would rename its processes. An operator finds them by the command that started them.
platforms._setproctitle = None


class LaneCelery(Celery):
    @cached_property
    def Worker(self) -> Any:  # noqa: N802
        """What `celery worker` runs: one lane's pool, sized and guarded."""
        django.setup()
        return self.subclass_with_self("portchecks.operations.runtime.worker:LaneWorker")


app = LaneCelery("portchecks")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.set_default()
