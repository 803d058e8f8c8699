from functools import cached_property
from typing import Any

import django
from celery import Celery

from portchecks import internals

# An operator finds a process by the command that started it.
internals.keep_process_titles()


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
