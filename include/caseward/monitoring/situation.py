from dataclasses import dataclass, field
from datetime import datetime, timedelta

from caseward.monitoring.accuracy.record import Record
from caseward.monitoring.drift.monitor import DriftMonitor
from caseward.monitoring.incidents import Incident
from caseward.monitoring.lineage import Lineage


@dataclass(frozen=True)
class Situation:
    """What a trigger may look at. There is a live model."""

    as_of: datetime
    retrained_at: datetime
    false_alarm_every: timedelta
    lineage: Lineage
    record: Record
    monitor: DriftMonitor | None = None
    """None unless the drift trigger is on."""
    importance: dict[str, float] = field(default_factory=dict)
    changes: dict[str, datetime] = field(default_factory=dict)
    """By trigger, since when its open incident has lasted."""
    last_fall: Incident | None = None
    """The latest accuracy incident, open or closed."""
    open_drift: Incident | None = None

    @property
    def false_alarm(self) -> float:
        """The chance of a false alarm that drift, and likewise accuracy, may take on one day."""
        return min(timedelta(days=1) / self.false_alarm_every, 0.5) / 2
