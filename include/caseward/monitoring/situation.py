from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Situation:
    """What a trigger may look at. There is a live model."""

    as_of: datetime
    retrained_at: datetime
