from portchecks.inventory.models.check import Check, Status
from portchecks.inventory.models.schedule import Schedule
from portchecks.inventory.models.server import Server
from portchecks.inventory.models.state import CheckState

__all__ = ["Check", "CheckState", "Schedule", "Server", "Status"]
