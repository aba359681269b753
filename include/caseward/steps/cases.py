"""Bringing cases and their outcomes up to a time."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from caseward.cases.history import History, timestamps
from caseward.errors import UserError
from caseward.feed.breaks import Break
from caseward.indicators import indicator_for
from caseward.indicators.protocol import Outcomes
from caseward.monitoring.days import DAY, start_of
from caseward.process import Process
from caseward.steps.breaks import mark_accepted
from caseward.steps.feed import update_feed
from caseward.steps.histories import in_pages
from caseward.steps.models import question_of
from caseward.steps.names import refuse, unknown_activity
from caseward.store import cases
from caseward.store.connection import Store, Transaction


def update_cases(store: Store, process: Process, as_of: datetime) -> int:
    """Returns the number of events that count from now on."""
    with store.changing(process.name) as tx:
        if tx.state.clock and tx.clock > max(as_of, datetime.now(UTC)) + timedelta(days=1):
            raise UserError(
                f"{process.name} has run as of {tx.clock:%Y-%m-%d}, which is in the future; "
                f"undo that with: caseward rewind {process.name}"
            )
        return advance(tx, process, as_of)


def accept_break(store: Store, process: Process, number: int | None, actor: str, at: datetime) -> Break:
    """Its cases get their outcomes, and can be learned from."""
    with store.changing(process.name) as tx:
        accepted = mark_accepted(tx, number, actor, at)
        advance(tx, process, tx.clock, again=True)
        return accepted


def advance(tx: Transaction, process: Process, as_of: datetime, again: bool = False) -> int:
    """Moves the clock, which never runs backwards, and reads only what is new or open."""
    state, events_before, cases_before = tx.state, tx.state.events, tx.state.cases
    as_of = max(as_of, state.clock or as_of)
    stale = cases.take_stale(tx, as_of)
    changed = set(stale["case"].tolist())
    if state.labelling != process.labelling:
        if state.cases:  # A slip in the file must not undo the outcomes that are known.
            refuse(process, unknown_activity(tx, process))
        changed.update(cases.all_case_ids(tx))
    # The clock starts with the first event, so a run on an empty inbox cannot block a replay.
    if not changed and not again and state.clock in (None, as_of):
        return 0

    state.question, state.labelling = question_of(tx, process), process.labelling
    if (first_day := update_feed(tx, process, as_of, stale)) is not None:
        changed.update(cases.ended_since(tx, start_of(first_day)))
    indicator = indicator_for(process)
    untouched = {case: decided for case, decided in cases.whether_decided(tx).items() if case not in changed}
    for page, history in in_pages(tx, process, sorted(changed.union(untouched)), as_of, namesakes=True):
        outcomes = _trusted(history, indicator.outcomes(history), process)
        # Without a new event, only time can change a case: it decides it, or ends it.
        was_decided = np.array([untouched.get(case, np.nan) for case in history.case_ids.tolist()])
        same = (was_decided == ~np.isnan(outcomes.decided_at)) & np.isnan(history.completed_at)
        outdated = {*page, *history.case_ids.tolist()}.difference(history.case_ids[same].tolist())
        cases.replace_cases(tx, list(outdated), _summaries(history, outcomes, np.flatnonzero(~same)))
    cases.analyse_if_doubled(tx, cases_before)
    state.clock = as_of
    state.revision += bool(changed) or again
    cases.save_state(tx)
    return state.events - events_before


def _trusted(history: History, outcomes: Outcomes, process: Process) -> Outcomes:
    """Without those that may only follow from a gap in the feed."""
    doubtful = outcomes.decided_at > history.known_until
    # A case that ended has its duration, but what else it did may have gone missing.
    by_default = (outcomes.decided_at == history.completed_at) & (process.predict.duration is None)
    for start, end in np.multiply(history.feed.gaps, DAY):
        doubtful |= by_default & (outcomes.decided_at >= start) & (history.started_at < end)
    return Outcomes(*(np.where(doubtful, np.nan, each) for each in (outcomes.decided_at, outcomes.value)))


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
