"""How many uploads a web process works on at once. A team has one, so another always has room."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import BoundedSemaphore, Condition

SMALL = BoundedSemaphore(2)
LARGE = BoundedSemaphore(2)
# Long enough for the small uploads of several pipelines to follow each other.
WAIT_SECONDS = 3.0
RETRY_AFTER_SECONDS = 10

_busy_teams: set[int] = set()
_team_finished = Condition()


class Busy(Exception):
    pass


@contextmanager
def of_team(team_id: int) -> Iterator[None]:
    with _team_finished:
        if not _team_finished.wait_for(lambda: team_id not in _busy_teams, WAIT_SECONDS):
            raise Busy("Another import of this team is under way. Try again when it has ended.")
        _busy_teams.add(team_id)
    try:
        yield
    finally:
        with _team_finished:
            _busy_teams.remove(team_id)
            _team_finished.notify_all()


@contextmanager
def among(places: BoundedSemaphore) -> Iterator[None]:
    if not places.acquire(timeout=WAIT_SECONDS):
        raise Busy("Portchecks is busy with other imports. Try again in a moment.")
    try:
        yield
    finally:
        places.release()
