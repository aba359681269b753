"""Bringing cases and their outcomes up to a time."""

from datetime import datetime

import pandas as pd

from caseward.cases.history import History, timestamps
from caseward.indicators import indicator_for
from caseward.indicators.protocol import Indicator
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
    for page, history in in_pages(tx, process, sorted(changed.union(cases.open_case_ids(tx))), as_of):
        cases.replace_cases(tx, page, _summaries(history, indicator))
    cases.analyse_if_doubled(tx, cases_before)
    state.clock, state.question = as_of, process.question
    state.revision += bool(changed)
    cases.save_state(tx)
    return state.events - events_before


def _summaries(history: History, indicator: Indicator) -> pd.DataFrame:
    outcomes = indicator.outcomes(history)
    return pd.DataFrame(
        {
            "case_id": history.case_ids,
            "started_at": timestamps(history.started_at),
            "last_event_at": timestamps(history.times[history.last_row]),
            "last_activity": history.events["activity"].array[history.last_row],
            "events": history.lengths,
            "completed_at": timestamps(history.completed_at),
            "decided_at": timestamps(outcomes.decided_at),
            "outcome": pd.array(outcomes.value, dtype="boolean"),
        }
    )
