"""Stored cases as a History."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

import numpy as np

from caseward.cases.history import History
from caseward.features import needed_columns
from caseward.indicators import indicator_for
from caseward.process import Process
from caseward.store.connection import Transaction
from caseward.store.events import read_events

CASES_AT_ONCE = 50_000


def load_history(
    tx: Transaction,
    process: Process,
    case_ids: Sequence[str],
    as_of: datetime,
    attributes: Iterable[str] = (),
) -> History:
    """With these attributes, and those that the indicator reads."""
    events = read_events(tx, case_ids, {*attributes, *indicator_for(process).columns}, as_of)
    return History.of(events, as_of, process.live_completion)


def feature_attributes(process: Process) -> list[str]:
    return [process.columns.in_frame(name) for name in needed_columns(process)]


def in_pages(case_ids: Sequence[str]) -> Iterator[Sequence[str]]:
    """Keeps memory bounded however many cases there are."""
    for start in range(0, len(case_ids), CASES_AT_ONCE):
        yield case_ids[start : start + CASES_AT_ONCE]


def indexes_of(history: History, case_ids: Sequence[str]) -> np.ndarray:
    """Where these cases are in the history. Any that it lacks are left out."""
    found = history.case_ids.get_indexer(case_ids)
    return found[found >= 0]
