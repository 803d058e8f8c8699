"""Fans one poll out to every open stream of this process."""

import asyncio
import contextvars
import logging
import signal
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django.db import Error as DatabaseError
from django.db import connection

from portchecks.web.live.polling import Subscriber, Versions, still_valid

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.4
PING_SECONDS = 10
_RECONNECT_MS = 2000


class _Stream:
    def __init__(self, subscriber: Subscriber) -> None:
        self.subscriber = subscriber
        self.version: str | None = None
        self.ended = False
        self.news = asyncio.Event()


class Hub:
    def __init__(self) -> None:
        self._streams: set[_Stream] = set()
        self._versions = Versions()
        # One thread, and so one database connection.
        self._thread = ThreadPoolExecutor(1, "events")
        self._poller: asyncio.Task[None] | None = None
        self._stopping = False

    async def stream(self, subscriber: Subscriber) -> AsyncIterator[str]:
        """Server-sent events. They carry a version, and none of the team's data."""
        self._streams.add(stream := _Stream(subscriber))
        if self._poller is None:
            self._end_streams_on_shutdown()
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll(), context=contextvars.Context())
        try:
            yield f"retry: {_RECONNECT_MS}\n\n"
            while True:
                try:
                    await asyncio.wait_for(stream.news.wait(), PING_SECONDS)
                except TimeoutError:
                    yield "event: ping\ndata:\n\n"
                    continue
                stream.news.clear()
                if stream.ended:
                    return
                yield f"data: {stream.version}\n\n"
        finally:
            self._streams.discard(stream)

    async def _poll(self) -> None:
        loop = asyncio.get_running_loop()
        while streams := list(self._streams):
            subscribers = {stream.subscriber for stream in streams}
            versions = await loop.run_in_executor(self._thread, self._read, subscribers)
            for stream in streams:
                version = versions.get(stream.subscriber)
                stream.ended = version is None or self._stopping
                if stream.ended or version != stream.version:
                    stream.version = version
                    stream.news.set()
            await asyncio.sleep(POLL_SECONDS)

    def _read(self, subscribers: set[Subscriber]) -> dict[Subscriber, str]:
        try:
            versions = self._versions.read({each.team_id for each in subscribers})
            return {each: versions[each.team_id] for each in still_valid(subscribers)}
        except DatabaseError as error:
            logger.error("Open pages are not being updated: %s", error)
            connection.close()
        except Exception:  # Or the poller would end, and leave streams that only ping.
            logger.exception("Open pages are not being updated.")
        return {}

    def _end_streams_on_shutdown(self) -> None:
        """The server waits for open responses before it stops, and these never end otherwise."""
        for number in (signal.SIGINT, signal.SIGTERM):

            def stop(*arguments: Any, servers_own: Any = signal.getsignal(number)) -> None:  # noqa: B008
                self._stopping = True
                servers_own(*arguments)

            signal.signal(number, stop)
