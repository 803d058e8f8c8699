"""The product with its hourly work sent to the minutely queue, to show what two lanes buy.

It stands in for `config` after `celery -A`.
"""

from typing import Any

from config.celery import app
from monitoring.lanes import HOURLY, MINUTELY

_send_task = app.send_task


def _send_to_one_queue(*arguments: Any, **options: Any) -> Any:
    if options.get("queue") == HOURLY.queue:
        options["queue"] = MINUTELY.queue
    return _send_task(*arguments, **options)


app.send_task = _send_to_one_queue
