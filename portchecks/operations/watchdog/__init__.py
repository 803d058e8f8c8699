"""Watches the lanes from outside them: a thread in beat, and another in the web server.

Either is enough. They take turns through the database, so operators get each mail once.
"""

import logging
import threading
import time

from django.db import Error as DatabaseError
from django.db import connection

from portchecks.operations.watchdog import notices
from portchecks.operations.watchdog.rounds import ROUND_SECONDS, take_turn

logger = logging.getLogger(__name__)

# After a start or an outage, every part gets this long to report before any is judged.
_GRACE_SECONDS = 12
_DATABASE_PATIENCE_SECONDS = 30


def start(*, tells_of_database: bool = False) -> None:
    """With no database to take turns through, only the one that `tells_of_database` mails."""
    threading.Thread(target=_watch, args=(tells_of_database,), name="watchdog", daemon=True).start()


def _watch(tells_of_database: bool) -> None:
    operators: list[str] = []
    last_answer, told = time.monotonic(), False
    time.sleep(_GRACE_SECONDS)
    while True:
        try:
            operators = notices.operator_addresses()
            if time.monotonic() - last_answer > _GRACE_SECONDS + ROUND_SECONDS:
                time.sleep(_GRACE_SECONDS)
            last_answer = time.monotonic()
            told = told and not notices.tell_database_is_back(operators)
            take_turn(operators)
        except DatabaseError as error:
            logger.error("The watchdog cannot reach the database: %s", error)
            connection.close()
            if tells_of_database and time.monotonic() - last_answer > _DATABASE_PATIENCE_SECONDS:
                told = told or notices.tell_database_is_away(operators, str(error))
        except Exception:  # Whatever one round meets, the next must come.
            logger.exception("A round of the watchdog failed.")
        time.sleep(ROUND_SECONDS / 2)
