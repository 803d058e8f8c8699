from portchecks.probing.models.batches import Batch, LaneTick
from portchecks.probing.models.history import (
    DailySummary,
    HourlySummary,
    Punctuality,
    SummingCursor,
)
from portchecks.probing.models.names import ResolvedName

__all__ = [
    "Batch",
    "DailySummary",
    "HourlySummary",
    "LaneTick",
    "Punctuality",
    "ResolvedName",
    "SummingCursor",
]
