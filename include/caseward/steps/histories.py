"""Stored cases as a History."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime

import numpy as np

from caseward.cases.history import EARLIER_CASE, History
from caseward.cases.renaming import new_column_names, with_old_names
from caseward.cases.revisions import ARRIVAL, with_earlier_values
from caseward.features import needed_columns
from caseward.indicators import indicator_for
from caseward.process import Process
from caseward.store.connection import Transaction
from caseward.store.events import read_events, read_replaced

FIRST_PAGE, EVENTS_AT_ONCE = 2_000, 250_000


def load_history(
    tx: Transaction,
    process: Process,
    case_ids: Sequence[str],
    as_of: datetime,
    attributes: Iterable[str] = (),
) -> History:
    """With these attributes, and those that the indicator reads."""
    history = _with_namesakes(tx, process, case_ids, as_of, attributes)
    if history.case_ids.str.contains(EARLIER_CASE.pattern).any():
        return history.part(indexes_of(history, case_ids))
    return history


def _with_namesakes(
    tx: Transaction, process: Process, case_ids: Sequence[str], as_of: datetime, attributes: Iterable[str]
) -> History:
    """With any earlier or later cases that have had the same ids."""
    wanted, old_of = {*attributes, *indicator_for(process).columns}, new_column_names(process)
    wanted |= {new for new, old in old_of.items() if old in wanted}
    stored_ids = list(
        dict.fromkeys(EARLIER_CASE.sub("", case) if case[-1] == ")" else case for case in case_ids)
    )
    events = with_old_names(process, read_events(tx, stored_ids, wanted, as_of))
    if (replaced := read_replaced(tx, stored_ids, wanted)) is not None:
        events = with_earlier_values(
            events, replaced.replace({"attribute": old_of}), tx.state.feed.filled_later
        )
    return History.of(events.drop(columns=ARRIVAL), as_of, process.live_completion, tx.state.feed)


def feature_attributes(process: Process) -> list[str]:
    return [process.columns.in_frame(name) for name in needed_columns(process)]


def in_pages(
    tx: Transaction,
    process: Process,
    case_ids: Sequence[str],
    as_of: datetime,
    attributes: Collection[str] = (),
    namesakes: bool = False,
) -> Iterator[tuple[Sequence[str], History]]:
    """Keeps memory bounded however many cases there are. The longer they have been, the fewer come next."""
    start, size = 0, FIRST_PAGE
    while page := case_ids[start : start + size]:
        history = (_with_namesakes if namesakes else load_history)(tx, process, page, as_of, attributes)
        yield page, history
        start, size = start + size, max(EVENTS_AT_ONCE * size // max(len(history.events), size), 1)


def indexes_of(history: History, case_ids: Sequence[str]) -> np.ndarray:
    """Where these cases are in the history. Any that it lacks are left out."""
    found = history.case_ids.get_indexer(case_ids)
    return found[found >= 0]
