"""What `up` runs. `ps` shows each part as the command that would start it by hand."""

from collections.abc import Callable
from functools import partial

import uvicorn
from celery import current_app
from celery.bin.celery import celery
from setproctitle import setproctitle

from monitoring.lanes import LANES


def all_parts(host: str, port: int) -> dict[str, Callable[[], object]]:
    # Loaded before the fork, these are shared.
    current_app.Worker  # noqa: B018
    current_app.loader.import_default_modules()
    return {
        "web": partial(_serve, host, port),
        "beat": partial(_celery, "beat"),
        **{queue: partial(_celery, "worker", "-Q", queue) for queue in LANES},
    }


def _serve(host: str, port: int) -> None:
    setproctitle(f"uvicorn config.asgi:application --host {host} --port {port}")
    uvicorn.run(
        "config.asgi:application",
        host=host,
        port=port,
        lifespan="off",
        log_level="warning",
        server_header=False,
        timeout_graceful_shutdown=2,
    )


def _celery(*arguments: str) -> None:
    setproctitle(f"celery -A config {' '.join(arguments)}")
    celery.main(["-A", "config", "--quiet", *arguments], prog_name="celery")
