"""Stored cases as a History."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from caseward.cases.events import NO_CHANGES, events_of
from caseward.cases.history import EARLIER_CASE, History
from caseward.cases.renaming import new_column_names, with_old_names
from caseward.cases.revisions import ARRIVAL, with_earlier_values
from caseward.cases.store import WORKLOAD
from caseward.db.connection import Transaction
from caseward.db.tables import Between
from caseward.errors import UserError
from caseward.models.features import monitored_attributes, needed_columns
from caseward.models.features.moving_sums import days_behind, moving_sums
from caseward.process import Process
from caseward.targets import indicator_for

FIRST_PAGE, EVENTS_AT_ONCE = 2_000, 250_000


def load_history(
    tx: Transaction, process: Process, case_ids: Sequence[str], as_of: datetime | None = None
) -> History:
    """With every attribute that a target reads, so that the next target finds it in the cache."""
    key = sorted(case_ids), as_of or tx.clock
    if tx.cache.get("history key") != key:
        history = _with_namesakes(tx, process, *key, monitored_attributes(process))
        if history.case_ids.str.contains(EARLIER_CASE.pattern).any():
            history = history.part(indexes_of(history, case_ids))
        tx.cache["history key"], tx.cache["history"] = key, history
    return tx.cache["history"]


def in_pages(
    tx: Transaction, process: Process, case_ids: Sequence[str], attributes: Collection[str]
) -> Iterator[tuple[Sequence[str], History]]:
    """Keeps memory bounded however many cases there are. The longer they have been, the fewer come next.

    A page's history also has any earlier or later cases with the same ids.
    """
    start, size = 0, FIRST_PAGE
    while page := case_ids[start : start + size]:
        history = _with_namesakes(tx, process, page, tx.clock, attributes)
        yield page, history
        start, size = start + size, max(EVENTS_AT_ONCE * size // max(len(history.events), size), 1)


def read_workload(tx: Transaction, queues: np.ndarray, days: np.ndarray) -> np.ndarray:
    span = days_behind(days)
    counts = tx.read(WORKLOAD, queue=np.unique(queues).tolist(), day=Between(span.start, span.stop))
    return moving_sums(counts, queues, days)


def read_log(process: Process, log: Path) -> pd.DataFrame:
    """A log's events with the attributes that the process reads, for an analysis that needs no store."""
    from caseward.log.reading import read_events

    needed = [name.removesuffix(" (attribute)") for name in sorted(indicator_for(process).columns)]
    needed += [*needed_columns(process), *process.monitoring.subgroups]
    # A column that has been renamed, or that a scenario speaks of, may be in the log or not.
    only = None if process.renamed.columns or process.described else needed
    if (events := read_events(log, process.columns, only, process.expectations)).empty:
        raise UserError(f"{log}: it holds no events; `caseward check` shows why")
    return events


def whole_history(process: Process, events: pd.DataFrame) -> History:
    return History.of(with_old_names(process, events), events["time"].max().to_pydatetime(), process.complete)


def indexes_of(history: History, case_ids: Sequence[str]) -> np.ndarray:
    """Where these cases are in the history. Any that it lacks are left out."""
    found = history.case_ids.get_indexer(case_ids)
    return found[found >= 0]


def _with_namesakes(
    tx: Transaction, process: Process, case_ids: Sequence[str], as_of: datetime, attributes: Collection[str]
) -> History:
    old_of, stored = new_column_names(process), events_of(tx)
    wanted = {*attributes, *(new for new, old in old_of.items() if old in attributes)}
    ids = list(dict.fromkeys(EARLIER_CASE.sub("", case) if case[-1] == ")" else case for case in case_ids))
    events = with_old_names(process, stored.read(ids, wanted, as_of))
    if (replaced := stored.replaced(ids, wanted)) is not None or tx.state.feed.filled_later:
        changes = NO_CHANGES if replaced is None else replaced.replace({"attribute": old_of})
        events = with_earlier_values(events, changes, tx.state.feed.filled_later)
    del events[ARRIVAL]
    workload = tx.cache.get("workload") or partial(read_workload, tx)
    return History.of(events, as_of, process.live_completion, tx.state.feed, workload)
