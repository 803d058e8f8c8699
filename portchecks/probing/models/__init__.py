from portchecks.probing.models.batches import Batch, LaneTick, ResolvedName
from portchecks.probing.models.history import (
    DailySummary,
    HourlySummary,
    Punctuality,
    RollupCursor,
)

__all__ = [
    "Batch",
    "DailySummary",
    "HourlySummary",
    "LaneTick",
    "Punctuality",
    "ResolvedName",
    "RollupCursor",
]
