"""The team's own features. A function is handed one case's events up to a moment, and nothing later."""

import logging
from collections.abc import Collection, Iterator
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from caseward import user_code
from caseward.cases.history import History, Prefixes, timestamps
from caseward.cases.revisions import earlier_values
from caseward.models.features.column import LARGEST
from caseward.user_code import UserCodeError, blamed_on

log = logging.getLogger(__name__)
_faults: WeakKeyDictionary[History, dict[str, UserCodeError]] = WeakKeyDictionary()


def faults_on(history: History) -> dict[str, UserCodeError]:
    """Each function's first. A training stops at one, and scoring goes on without the value."""
    return _faults.setdefault(history, {})


def values_of(path: str, history: History, prefixes: Prefixes, attributes: Collection[str]) -> np.ndarray:
    values = np.full(len(prefixes), np.nan)
    try:
        function = user_code.load(path)
    except UserCodeError as fault:
        _note(history, path, fault)
        return values
    for index, (events, now) in enumerate(
        zip(_pasts(history, prefixes, attributes), timestamps(prefixes.at), strict=True)
    ):
        try:
            with blamed_on(path):
                value = function(events, now)
                values[index] = np.nan if pd.isna(value) else float(value)
        except UserCodeError as fault:
            _note(history, path, fault)
    return np.where(np.abs(values) < LARGEST, values, np.nan)


def _note(history: History, path: str, fault: UserCodeError) -> None:
    if faults_on(history).setdefault(path, fault) is fault:
        log.warning("%s", fault)


def _pasts(history: History, prefixes: Prefixes, attributes: Collection[str]) -> Iterator[pd.DataFrame]:
    """A value that the source changed afterwards is shown as it was then."""
    names = sorted(set(attributes) - {"", "activity"})
    missing = {name: pd.Series(dtype="str") for name in names if name not in history.events}
    events = history.events.assign(**missing)[["case", "activity", "time", *names]]
    states = [(name, *state) for name in names for state in reversed(earlier_values(history, name))]
    for row, at in zip(prefixes.rows.tolist(), prefixes.at.tolist(), strict=True):
        rows = slice(row - history.position[row], row + 1)
        past = events.iloc[rows].reset_index(drop=True)
        for name, earlier, until in states:
            if at < until[row]:
                past[name] = history.events[earlier].array[rows]
        yield past
