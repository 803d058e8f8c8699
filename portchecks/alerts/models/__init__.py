from portchecks.alerts.models.channel import Channel
from portchecks.alerts.models.delivery import Delivery
from portchecks.alerts.models.incident import Incident

__all__ = ["Channel", "Delivery", "Incident"]
