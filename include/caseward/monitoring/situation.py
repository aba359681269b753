"""What a trigger may look at, once there is a live model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from caseward.models.model import Model
from caseward.monitoring.accuracy.record import Record
from caseward.monitoring.drift.episodes import Drift
from caseward.monitoring.incidents import Incident
from caseward.process import Process

LATEST_CASES = 2_000
"""Of a larger training set, so many of the newest stand for what the model knows."""
MOST_UPDATES = 6
MOST_OUTDATED_VOTE = 1 / 3


@dataclass(frozen=True)
class Lineage:
    """How far the live model has caught up with a change.

    The first retraining after one still holds mostly older cases, and an ensemble's older members vote on.
    """

    model: Model
    live_since: datetime
    learned_from: datetime
    """The start of the oldest of its latest training cases."""
    updates: Sequence[datetime]
    """For it and each version that led to it, the start of the newest case learned from."""

    def updates_since(self, change: datetime) -> int:
        return sum(newest > change for newest in self.updates)

    def caught_up(self, change: datetime) -> bool:
        updates = self.updates_since(change)
        members = zip(self.model.members, self.model.shares, strict=True)
        outdated = sum(share for member, share in members if member.age >= updates)
        return updates >= MOST_UPDATES or (self.learned_from >= change and outdated <= MOST_OUTDATED_VOTE)

    def importance(self, process: Process) -> dict[str, float]:
        """By the user's columns, with `activity` and `time` under these names."""
        roles = {process.columns.activity: "activity", process.columns.time: "time"}
        return {roles.get(column, column): share for column, share in self.model.importance().items()}


@dataclass(frozen=True)
class Situation:
    as_of: datetime
    retrained_at: datetime
    false_alarm_every: timedelta
    lineage: Lineage
    record: Record
    drift: Drift | None = None
    """None unless the drift trigger is on."""
    changes: dict[str, datetime] = field(default_factory=dict)
    """By trigger, since when its open incident has lasted."""
    last_fall: Incident | None = None
    """The latest accuracy incident, open or closed."""

    @property
    def false_alarm(self) -> float:
        return daily_false_alarm(self.false_alarm_every)


def daily_false_alarm(every: timedelta) -> float:
    """The chance of a false alarm that drift, and likewise accuracy, may take on one day."""
    return min(timedelta(days=1) / every, 0.5) / 2
