"""When a process changed, and what changed."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from caseward.cases.history import History, timestamps
from caseward.monitoring.change_points.bose import bose
from caseward.monitoring.change_points.differences import Difference, differences, in_words
from caseward.monitoring.change_points.g_test import critical_value
from caseward.monitoring.change_points.scan import scan
from caseward.monitoring.change_points.timeline import Timeline
from caseward.monitoring.change_points.traits import Traits, control_flow, timing

DETECTORS: dict[str, Callable[[History, Timeline, Traits], list[int]]] = {
    "scan": lambda history, timeline, traits: scan(timeline, traits),
    "bose": lambda history, timeline, traits: bose(history, timeline),
}
"""Each gives the positions on the timeline of the first cases after its changes, in order."""


@dataclass(frozen=True)
class ChangePoint:
    time: datetime
    """The start of the first case of the new kind."""
    case_index: int
    """The number of cases that started before it."""
    differences: tuple[Difference, ...]
    """Between the cases since the previous change and those up to the next, strongest first."""

    def in_words(self, most: int = 3) -> list[str]:
        return in_words(self.differences, most) or ["no single activity, order or duration stands out"]

    def describe(self) -> str:
        return "; ".join(self.in_words())


def find_change_points(history: History, detector: str = "scan") -> list[ChangePoint]:
    """Oldest first. The history may hold every case, or only those that have ended."""
    timeline = Timeline.of(history)
    if not len(timeline):
        return []
    traits = (control_flow(history) + timing(history))[timeline.cases]
    found = DETECTORS[detector](history, timeline, traits)
    limit, bounds = critical_value(len(traits.names)), [0, *found, len(timeline)]
    return [
        ChangePoint(
            timestamps(timeline.started_at[[point]])[0].to_pydatetime(),
            int(np.searchsorted(timeline.started_at, timeline.started_at[point])),
            tuple(differences(traits, slice(start, point), slice(point, stop), limit)),
        )
        for start, point, stop in zip(bounds, bounds[1:], bounds[2:], strict=False)
    ]
