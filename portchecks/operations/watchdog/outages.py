"""Tells operators of a database that fails. What has been told is kept in memory."""

import logging
from collections.abc import Sequence

from portchecks.database_errors import Outage
from portchecks.operations.health.database import DatabaseTrouble
from portchecks.operations.watchdog import notices
from portchecks.operations.watchdog.sole_sender import SoleSender

logger = logging.getLogger(__name__)

_TELL_AFTER_SECONDS = 15
# A restart or a failover passes without a mail.
_TELL_UNREACHABLE_AFTER_SECONDS = 30
# A disk that is nearly full comes and goes. That is one outage.
_OVER_AFTER_SECONDS = 30


class OutageWatch:
    """Instants are on the monotonic clock."""

    def __init__(self) -> None:
        self.trouble: DatabaseTrouble | None = None
        self._first_at: float | None = None
        self._last_at = 0.0
        self._told: set[Outage] = set()
        self._sender = SoleSender()

    def note(self, trouble: DatabaseTrouble | None, operators: Sequence[str], now: float) -> None:
        self.trouble = trouble
        if trouble:
            logger.error("%s", trouble.sentence)
            self._first_at = now if self._first_at is None else self._first_at
            self._last_at = now
            self._tell(trouble, operators, now - self._first_at)
        elif now - self._last_at >= _OVER_AFTER_SECONDS:
            self._end(operators)

    def _tell(self, trouble: DatabaseTrouble, operators: Sequence[str], lasted: float) -> None:
        is_away = trouble.outage == Outage.UNREACHABLE
        if lasted < (_TELL_UNREACHABLE_AFTER_SECONDS if is_away else _TELL_AFTER_SECONDS):
            return
        # Claimed each time, since a lock in the database is lost with its connection.
        if not self._sender.claim() or trouble.outage in self._told:
            return
        if notices.tell_of_database(operators, trouble):
            self._told.add(trouble.outage)
        elif not self._told:
            self._sender.release()  # Another host may reach the mail server.

    def _end(self, operators: Sequence[str]) -> None:
        if self._told and not notices.tell_database_is_back(operators):
            return
        self._first_at, self._told = None, set()
        self._sender.release()
