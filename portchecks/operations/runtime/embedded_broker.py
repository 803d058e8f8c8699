"""The broker of an installation without Redis: a kombu transport on one SQLite table.

kombu's SQLAlchemy transport cannot use the worker's event loop. Celery then falls back to a pool
whose processes share one lock, and killing an idle process can leave that lock held for good.
"""

import json
import os
import sqlite3
import tempfile
import threading
from contextlib import closing, suppress
from pathlib import Path
from queue import Empty
from typing import Any

from django.conf import settings
from kombu.transport import virtual

from portchecks import internals

_POLL_SECONDS = 0.25
_SCHEMA = """
    PRAGMA journal_mode=WAL;
    PRAGMA synchronous=NORMAL;
    CREATE TABLE IF NOT EXISTS message (id INTEGER PRIMARY KEY, queue TEXT, payload TEXT);
"""
_open = threading.local()


def _create(path: Path) -> None:
    """SQLite fails at once if two processes turn one file to WAL, so the file appears ready."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        with closing(sqlite3.connect(draft)) as database:
            database.executescript(_SCHEMA)
        with suppress(FileExistsError):
            path.hardlink_to(draft)


def _query(statement: str, *parameters: object) -> list[Any]:
    if not hasattr(_open, "database"):
        if not (path := settings.PORTCHECKS_EMBEDDED_BROKER).exists():
            _create(path)
        database = sqlite3.connect(path, isolation_level=None)
        database.executescript(_SCHEMA)
        _open.database = database
    return list(_open.database.execute(statement, parameters))


def _close() -> None:
    if database := vars(_open).pop("database", None):
        database.close()


# SQLite's locks break when a connection is carried across a fork.
os.register_at_fork(before=_close)


class Channel(internals.QueueHooks, virtual.Channel):
    def push(self, queue: str, message: Any) -> None:
        _query("INSERT INTO message (queue, payload) VALUES (?, ?)", queue, json.dumps(message))

    def pop(self, queue: str) -> Any:
        # Reading first spares an idle poll the write lock.
        for (oldest,) in _query("SELECT id FROM message WHERE queue = ? LIMIT 1", queue):
            taking = "DELETE FROM message WHERE id = ? AND queue = ? RETURNING payload"
            for (payload,) in _query(taking, oldest, queue):
                return json.loads(payload)
        raise Empty

    def length(self, queue: str) -> int:
        return int(_query("SELECT count(*) FROM message WHERE queue = ?", queue)[0][0])

    def clear(self, queue: str) -> int:
        return len(_query("DELETE FROM message WHERE queue = ? RETURNING id", queue))


class Transport(virtual.Transport):
    Channel = Channel
    driver_type = driver_name = "embedded"
    connection_errors = (sqlite3.OperationalError,)
    polling_interval = _POLL_SECONDS
    implements = virtual.Transport.implements.extend(asynchronous=True)

    def register_with_event_loop(self, connection: Any, loop: Any) -> None:
        loop.call_repeatedly(_POLL_SECONDS, self._hand_over)

    def _hand_over(self) -> None:
        with suppress(Empty):
            while True:
                internals.deliver_next(self)
