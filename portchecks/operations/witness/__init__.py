"""What a worker says about itself: a `Worker` row while it runs, a `Failure` for each death."""

from monitoring.lanes import Lane


def install(lane: Lane, hostname: str) -> None:
    """Call once in a worker's parent process, after Django is set up and before the pool forks.

    `hostname` is Celery's node name. This never touches the database.
    """
