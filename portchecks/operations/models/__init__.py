from portchecks.operations.models.failures import Failure
from portchecks.operations.models.watching import Alarm, LaneSample, Pulse, Watch
from portchecks.operations.models.workers import RunningTask, Worker

__all__ = ["Alarm", "Failure", "LaneSample", "Pulse", "RunningTask", "Watch", "Worker"]
