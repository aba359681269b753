"""Features across cases: how full a case's queues are, and how fast each has lately moved.

A moment sees the whole days before its own, and no more than `2 * WINDOW` of them.
"""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from caseward.cases.history import History, Prefixes
from caseward.cases.revisions import earlier_values
from caseward.cases.workload import COUNTS, FADING_DAYS, count_queues, queue_numbers
from caseward.days import DAY
from caseward.models.features import feature_attributes
from caseward.models.features.column import column_of
from caseward.models.features.feature import FIRST, LATEST, Feature
from caseward.process import Process

Queueing = tuple[str, int]
"""A column, and the event at which it is read."""
ALL_CASES: Queueing = ("", LATEST)
BY_ACTIVITY: Queueing = ("activity", LATEST)
WINDOW = 3 * FADING_DAYS
SPANS = (2, 7, 28)
"""The days over which a pace is averaged."""
PRIOR_ENDS = 3
OF_STEPS = ("waiting", *(f"{count} {span}" for count in ("moved", "ended") for span in SPANS))
OF_VALUES = tuple(f"pace {span}" for span in SPANS[1:])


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
    span = range(days.min() - 2 * WINDOW, days.max() + 1)
    if history.workload:
        counts = history.workload(np.unique(queues).tolist(), span)
    else:
        counts = _own_counts(history, ways)
    levels = _Levels(counts, queues, days, span)
    return [levels.feature(each.value, ways.index((each.column, each.position))) for each in features]


class _Levels:
    """Moving sums of the counts. `queues` is ways by prefixes, and the first way is that of all cases."""

    def __init__(self, counts: pd.DataFrame, queues: np.ndarray, days: np.ndarray, span: range) -> None:
        numbers, places = np.unique(queues, return_inverse=True)
        self._asked = places.reshape(queues.shape), days - span.start
        queue, day = counts["queue"].to_numpy(), counts["day"].to_numpy() - span.start
        rows = np.flatnonzero(np.isin(queue, numbers) & (day >= 0) & (day < len(span)))
        table = np.zeros((len(COUNTS), len(numbers), len(span)))
        table[:, np.searchsorted(numbers, queue[rows]), day[rows]] = counts[COUNTS].to_numpy(float)[rows].T
        self._daily = dict(zip(COUNTS, table, strict=True))
        self._daily["waiting"] = np.maximum(_faded(table[0] - table[1], FADING_DAYS), 0)
        self._sums: dict[tuple[str, int], np.ndarray] = {}

    def feature(self, name: str, way: int) -> np.ndarray:
        if name == "waiting":
            return self._daily[name][self._asked][way].round(4)
        count, days = name.split()[0], int(name.split()[1])
        if count != "pace":
            return self._rate(count, days, way).round(6)
        # Observed over expected, drawn towards 1 where a value is rare.
        expected = self._sum("waiting", days)[way] * self._rate("ended", days, 0)
        return ((self._sum("ended", days)[way] + PRIOR_ENDS) / (expected + PRIOR_ENDS)).round(6)

    def _rate(self, count: str, days: int, way: int) -> np.ndarray:
        """Per waiting case and day."""
        return (self._sum(count, days)[way] + 0.5) / (self._sum("waiting", days)[way] + 1)

    def _sum(self, count: str, days: int) -> np.ndarray:
        if (count, days) not in self._sums:
            self._sums[count, days] = _faded(self._daily[count], days)[self._asked]
        return self._sums[count, days]


def _faded(daily: np.ndarray, days: int) -> np.ndarray:
    """Exponentially weighted sums. They stop at `WINDOW`, so it does not matter how much more was read."""
    sums = lfilter([1], [1, -np.exp(-1 / days)], daily)
    sums[:, WINDOW:] -= np.exp(-WINDOW / days) * sums[:, :-WINDOW]
    return sums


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
