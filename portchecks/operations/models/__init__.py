from portchecks.operations.models.failures import Failure
from portchecks.operations.models.watching import Alarm, BeatHeartbeat, LaneSample, WatchdogState
from portchecks.operations.models.workers import RunningTask, Worker

__all__ = [
    "Alarm",
    "BeatHeartbeat",
    "Failure",
    "LaneSample",
    "RunningTask",
    "WatchdogState",
    "Worker",
]
