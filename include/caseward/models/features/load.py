"""Features across cases: how full a case's queues are, and how fast each has lately moved.

A moment sees the whole days before its own.
"""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from caseward.cases.history import History, Prefixes
from caseward.cases.revisions import earlier_values
from caseward.cases.workload import FLOWS, SPANS, count_queues, moving_sums, queue_numbers
from caseward.days import DAY
from caseward.models.features import feature_attributes
from caseward.models.features.column import column_of
from caseward.models.features.feature import FIRST, LATEST, Feature
from caseward.process import Process

Queueing = tuple[str, int]
"""A column, and the event at which it is read."""
ALL_CASES: Queueing = ("", LATEST)
BY_ACTIVITY: Queueing = ("activity", LATEST)
PRIOR_CASES = 3
SIZE = ("waiting", "growth")
OF_STEPS = (*SIZE, *(f"{count} {span}" for count in FLOWS for span in SPANS))
OF_VALUES = (*SIZE, *(f"{ratio} {span}" for ratio in ("pace", "moving") for span in SPANS[1:]))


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
    named = _features_from(sums)
    return [named[each.value][ways.index((each.column, each.position))] for each in features]


def _features_from(sums: np.ndarray) -> dict[str, np.ndarray]:
    """Each is ways by prefixes, and the first way is that of all cases."""
    now, sums = sums[0], sums[1:].reshape(-1, len(SPANS), *sums.shape[1:])
    waiting, flows = sums[0], dict(zip(FLOWS, sums[1:], strict=True))
    by_span = {name: (flow + 0.5) / (waiting + 1) for name, flow in flows.items()}  # per waiting case and day
    for ratio, name in (("pace", "ended"), ("moving", "moved")):
        # Observed over expected, drawn towards 1 where a value is rare.
        by_span[ratio] = (flows[name] + PRIOR_CASES) / (waiting * by_span[name][:, :1] + PRIOR_CASES)
    named = {"waiting": now.round(4), "growth": ((now + 1) / (waiting[-1] / SPANS[-1] + 1)).round(6)}
    for name, values in by_span.items():
        named.update(zip((f"{name} {span}" for span in SPANS), values.round(6), strict=True))
    return named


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
