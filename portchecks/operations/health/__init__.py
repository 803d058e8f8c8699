"""The one source of lane health. It reads only the database, so it needs no worker or broker."""

from monitoring.clock import now_ms
from monitoring.lanes import LANES
from portchecks.operations.health.diagnosis import diagnose
from portchecks.operations.health.facts import LaneFacts, LaneHealth
from portchecks.operations.health.reading import read_lane

__all__ = ["LaneFacts", "LaneHealth", "lane_health"]


def lane_health() -> list[LaneHealth]:
    facts = [read_lane(lane, now_ms()) for lane in LANES.values()]
    return [LaneHealth(each, diagnose(each)) for each in facts]
