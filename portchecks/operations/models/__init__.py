from portchecks.operations.models.failures import Failure
from portchecks.operations.models.workers import RunningTask, Worker

__all__ = [
    "Failure",
    "RunningTask",
    "Worker",
]
