from monitoring.batch import Probe, Result
from monitoring.observations import Observation, Observed, Reason

OPEN = Observation("127.0.0.1", Observed.OPEN, Reason.NONE, 250)
REFUSED = Observation("127.0.0.1", Observed.CLOSED, Reason.REFUSED)
SILENT = Observation("127.0.0.1", Observed.FILTERED, Reason.TIMEOUT)
NO_SUCH_NAME = Observation("", Observed.UNKNOWN, Reason.NO_SUCH_NAME)
NO_SOCKETS = Observation("127.0.0.1", Observed.UNKNOWN, Reason.NO_SOCKETS)


def probe(**fields):
    usual = Probe(1, "127.0.0.1", "both", 1, 5, "open", 60, 3, 0, 1, 0)
    return usual._replace(**fields)


def result(seen, **fields):
    asked = probe(**fields)
    return Result(asked, asked.due_ms, [seen])
