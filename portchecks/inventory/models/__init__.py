from portchecks.inventory.models.badge import Badge
from portchecks.inventory.models.check import Check, Status
from portchecks.inventory.models.profile import Profile
from portchecks.inventory.models.schedule import Schedule
from portchecks.inventory.models.server import Server
from portchecks.inventory.models.state import CheckState, StateChange
from portchecks.inventory.models.tag import Tag
from portchecks.inventory.models.window import Window

__all__ = [
    "Badge",
    "Check",
    "CheckState",
    "Profile",
    "Schedule",
    "Server",
    "StateChange",
    "Status",
    "Tag",
    "Window",
]
