"""Stored cases as a History."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime

import numpy as np

from caseward.cases.history import History
from caseward.features import needed_columns
from caseward.indicators import indicator_for
from caseward.process import Process
from caseward.store.connection import Transaction
from caseward.store.events import read_events

FIRST_PAGE, EVENTS_AT_ONCE = 2_000, 250_000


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


def in_pages(
    tx: Transaction,
    process: Process,
    case_ids: Sequence[str],
    as_of: datetime,
    attributes: Collection[str] = (),
) -> Iterator[tuple[Sequence[str], History]]:
    """Keeps memory bounded however many cases there are. The longer they have been, the fewer come next."""
    start, size = 0, FIRST_PAGE
    while page := case_ids[start : start + size]:
        history = load_history(tx, process, page, as_of, attributes)
        yield page, history
        start, size = start + size, max(EVENTS_AT_ONCE * size // max(len(history.events), size), 1)


def indexes_of(history: History, case_ids: Sequence[str]) -> np.ndarray:
    """Where these cases are in the history. Any that it lacks are left out."""
    found = history.case_ids.get_indexer(case_ids)
    return found[found >= 0]
