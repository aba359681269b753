"""Bringing cases and their outcomes up to a time."""

from datetime import datetime

import numpy as np
import pandas as pd

from caseward.cases.history import History, timestamps
from caseward.indicators import indicator_for
from caseward.indicators.protocol import Outcomes
from caseward.process import Process
from caseward.steps.histories import in_pages
from caseward.store import cases
from caseward.store.connection import Store, Transaction


def update_cases(store: Store, process: Process, as_of: datetime) -> int:
    """Returns the number of events that count from now on."""
    with store.changing(process.name) as tx:
        return advance(tx, process, as_of)


def advance(tx: Transaction, process: Process, as_of: datetime) -> int:
    """Moves the clock, which never runs backwards, and reads only what is new or open."""
    state, events_before, cases_before = tx.state, tx.state.events, tx.state.cases
    as_of = max(as_of, state.clock or as_of)
    changed = set(cases.take_stale(tx, as_of))
    if state.question != process.question:
        changed.update(cases.all_case_ids(tx))
    # The clock starts with the first event, so a run on an empty inbox cannot block a replay.
    if not changed and state.clock in (None, as_of):
        return 0

    indicator = indicator_for(process)
    untouched = {case: decided for case, decided in cases.whether_decided(tx).items() if case not in changed}
    for page, history in in_pages(tx, process, sorted(changed.union(untouched)), as_of):
        outcomes = indicator.outcomes(history)
        # Without a new event, only time can change a case: it decides it, or ends it.
        was_decided = np.array([untouched.get(case, np.nan) for case in history.case_ids.tolist()])
        same = (was_decided == ~np.isnan(outcomes.decided_at)) & np.isnan(history.completed_at)
        kept = set(history.case_ids[same].tolist())
        outdated = [case for case in page if case not in kept]
        cases.replace_cases(tx, outdated, _summaries(history, outcomes, np.flatnonzero(~same)))
    cases.analyse_if_doubled(tx, cases_before)
    state.clock, state.question = as_of, process.question
    state.revision += bool(changed)
    cases.save_state(tx)
    return state.events - events_before


def _summaries(history: History, outcomes: Outcomes, which: np.ndarray) -> pd.DataFrame:
    last_rows = history.last_row[which]
    return pd.DataFrame(
        {
            "case_id": history.case_ids[which],
            "started_at": timestamps(history.started_at[which]),
            "last_event_at": timestamps(history.times[last_rows]),
            "last_activity": history.events["activity"].array[last_rows],
            "events": history.lengths[which],
            "completed_at": timestamps(history.completed_at[which]),
            "decided_at": timestamps(outcomes.decided_at[which]),
            "outcome": pd.array(outcomes.value[which], dtype="boolean"),
        }
    )
