from collections.abc import Callable

from benchmarks.report import Result
from benchmarks.run import Run
from benchmarks.scenarios import (
    ceiling,
    embedded,
    history_size,
    hogs,
    importing,
    lanes,
    names,
    neighbour,
    pages,
    prometheus,
    scale,
    soak,
    storm,
    sweeps,
    uploads,
)

SCENARIOS: dict[str, Callable[[Run], Result]] = {
    "lanes": lanes.two_lanes,
    "shared-queue": lanes.shared_queue,
    "shared-queue-double": lanes.shared_queue_double,
    "scale": scale.scale,
    "linear": scale.linear,
    "prometheus": prometheus.back_to_back,
    "names": names.names,
    "neighbour": neighbour.neighbour,
    "hog-sockets": hogs.sockets,
    "hog-volume": hogs.volume,
    "hog-lookups": hogs.lookups,
    "hog-edits": hogs.edits,
    "hog-many-teams": hogs.many_teams,
    "embedded": embedded.embedded,
    "pages": pages.pages,
    "storm": storm.storm,
    "parent": storm.parent,
    "import": importing.importing,
    "uploads": uploads.uploads,
    "sweeps": sweeps.sweeps,
    "ceiling": ceiling.ceiling,
    "history-size": history_size.history_size,
    "soak": soak.soak,
}
