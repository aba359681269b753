"""Features across cases: how full a case's queues are, and how fast each has lately moved.

A moment sees the whole days before its own.
"""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from caseward.cases.history import History, Prefixes
from caseward.cases.revisions import earlier_values
from caseward.cases.workload import count_queues, queue_numbers
from caseward.days import DAY
from caseward.models.features import feature_attributes
from caseward.models.features.column import column_of
from caseward.models.features.feature import FIRST, LATEST, Feature
from caseward.models.features.moving_sums import FLOWS, SPANS, SUMS, moving_sums
from caseward.process import Process

Queueing = tuple[str, int]
"""A column, and the event at which it is read."""
ALL_CASES: Queueing = ("", LATEST)
BY_ACTIVITY: Queueing = ("activity", LATEST)
PRIOR_CASES = 3
RATIOS = {"pace": "ended", "moving": "moved"}
"""Each sets a flow of one value's cases against that of all cases."""
SIZE = ("waiting", "growth")
OF_STEPS = (*SIZE, *(f"{count} {span}" for count in FLOWS for span in SPANS))
OF_VALUES = (*SIZE, *(f"{ratio} {span}" for ratio in RATIOS for span in SPANS[1:]))


def queueings(process: Process) -> list[Queueing]:
    """The ways in which this target's features sort the open cases into queues."""
    if not process.uses_load:
        return []
    allowed, settings = feature_attributes(process), process.features
    named = [(process.columns.in_frame(name), FIRST) for name in settings.case]
    named += [(process.columns.in_frame(name), LATEST) for name in settings.event]
    return [ALL_CASES, BY_ACTIVITY, *sorted({each for each in named if each[0] in allowed})]


def load_features(queueing: Queueing) -> list[Feature]:
    names = {ALL_CASES: OF_STEPS[1:], BY_ACTIVITY: OF_STEPS}.get(queueing, OF_VALUES)
    return [Feature("load", queueing[0], name, queueing[1]) for name in names]


def workload_of(history: History, ways: Iterable[Queueing], first_day: int | None = None) -> pd.DataFrame:
    return count_queues(history, (_queues(history, each) for each in ways), first_day)


def compute_load(history: History, prefixes: Prefixes, features: list[Feature]) -> list[np.ndarray]:
    if not len(prefixes):
        return [np.empty(0)] * len(features)
    ways = list(dict.fromkeys([ALL_CASES, *((each.column, each.position) for each in features)]))
    queues = np.array([_queues(history, each)[prefixes.rows] for each in ways])
    # A day that has not fully arrived would look like a slow one.
    counted_until = history.feed.counted_until or history.now
    days = (np.minimum(prefixes.at, counted_until - history.feed.lateness) // DAY).astype(int) - 1
    if history.workload:
        sums = history.workload(queues, days)
    else:
        sums = moving_sums(_own_counts(history, ways), queues, days)
    levels = dict(zip(ways, (_Level(sums[:, way]) for way in range(len(ways))), strict=True))
    return [levels[each.column, each.position].feature(each.value, levels[ALL_CASES]) for each in features]


class _Level:
    """The moving sums of each prefix's queue."""

    def __init__(self, sums: np.ndarray) -> None:
        self._waiting, self._sums = sums[0], dict(zip(SUMS, sums[1:], strict=True))

    def feature(self, name: str, all_cases: "_Level") -> np.ndarray:
        if name == "waiting":
            return self._waiting.round(4)
        if name == "growth":
            usual = self._sums["waiting", SPANS[-1]] / SPANS[-1]
            return ((self._waiting + 1) / (usual + 1)).round(6)
        kind, span = name.split()[0], int(name.split()[1])
        if kind in FLOWS:
            return self._rate(kind, span).round(6)
        # Observed over expected, drawn towards 1 where a value is rare.
        expected = self._sums["waiting", span] * all_cases._rate(RATIOS[kind], span)
        return ((self._sums[RATIOS[kind], span] + PRIOR_CASES) / (expected + PRIOR_CASES)).round(6)

    def _rate(self, flow: str, span: int) -> np.ndarray:
        """Per waiting case and day."""
        return (self._sums[flow, span] + 0.5) / (self._sums["waiting", span] + 1)


def _queues(history: History, queueing: Queueing) -> np.ndarray:
    """Per row. By values as they were first delivered, which a correction does not change."""
    name, position = queueing
    if queueing == ALL_CASES:
        return np.broadcast_to(queue_numbers(name, ()), len(history.events))
    earlier = earlier_values(history, name)
    column = column_of(history, earlier[0][0] if earlier else name)
    codes = column.latest if position == LATEST else column.codes[history.first_row[history.case_of_row]]
    return queue_numbers(f"{name} {position}", column.values.tolist())[codes]


_counted: WeakKeyDictionary[History, dict[Queueing, pd.DataFrame]] = WeakKeyDictionary()


def _own_counts(history: History, ways: list[Queueing]) -> pd.DataFrame:
    """For a history that is the whole log."""
    known = _counted.setdefault(history, {})
    known |= {each: workload_of(history, [each]) for each in ways if each not in known}
    return pd.concat([known[each] for each in ways])
