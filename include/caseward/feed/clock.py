"""Bringing cases and their outcomes up to a time."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from caseward.cases.history import History, seconds, timestamps
from caseward.cases.store import CASES, case_ids_where, latest_active, replace_cases, take_stale
from caseward.days import DAY, start_of
from caseward.db.connection import TARGETS, Store, TargetState, Transaction
from caseward.db.tables import Between
from caseward.errors import UserError
from caseward.feed.breaks import Break
from caseward.feed.keeping import mark_accepted
from caseward.feed.update import first_difference, update_feed
from caseward.models.features import indicator_attributes
from caseward.models.histories import in_pages
from caseward.models.names import refuse, reopened_cases, unknown_activity
from caseward.models.serving import fingerprint_of
from caseward.process import Process
from caseward.targets import indicator_on
from caseward.targets.protocol import Outcomes
from caseward.timeline import facts
from caseward.timeline.facts import Kind

WORTH_ANALYSING = 1_000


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
    with store.acting(process.name, at=at) as tx:
        accepted = mark_accepted(tx, process, number, actor, at)
        facts.record(tx, Kind.ACCEPTED, actor, break_id=accepted.id)
        advance(tx, process, tx.clock, again=True)
        return accepted


def advance(tx: Transaction, process: Process, as_of: datetime, again: bool = False) -> int:
    """Moves the clock, which never runs backwards, and reads only what is new or open."""
    state, before, gaps = tx.state, tx.state.clock, tx.state.feed.gaps
    as_of = max(as_of, before or as_of)
    stale = take_stale(tx, as_of)
    # The clock starts with the first event, so a run on an empty inbox cannot block a replay.
    if stale.empty and before is None:
        return 0
    # Until they are written again, the cases are those of a target that took part in the last run.
    known = tx.on(next((each.name for each in tx.targets if each.clock == before), None))
    events_before, cases_before = known.target.events, known.target.cases
    changed, edited = set(stale["case_id"].tolist()), _take_up_edits(tx, process, known)
    if not changed and not edited and not again and before == as_of:
        return 0

    state.clock = as_of
    update_feed(known, process, stale, (as_of - (before or as_of)).total_seconds())
    if edited:
        changed.update(case_ids_where(known))
    elif (first_day := first_difference(gaps, state.feed.gaps)) is not None:
        changed.update(case_ids_where(known, completed_at=Between(start_of(first_day))))
    _label(tx, process, changed)

    first = tx.on(process.target)
    if first.target.cases >= max(2 * cases_before, WORTH_ANALYSING) or edited:
        tx.analyse(CASES)
    if changed:
        state.feed.latest_event = next(iter(seconds(latest_active(first, 1)["last_event_at"]).tolist()), None)
    state.revision += bool(changed) or again
    tx.cache.pop("history key", None)
    tx.save_state()
    return first.target.events - events_before


def _take_up_edits(tx: Transaction, process: Process, known: Transaction) -> bool:
    """Gives each target its row. Returns whether one needs all of its outcomes worked out."""
    edited = False
    for target in process.each_target():
        own = tx.on(target.target)
        if own.target.id is None:
            # A target that has only been renamed, as from `predict` to `targets`, keeps its models.
            dropped = (tx.on(each.name) for each in tx.targets if each.name not in process.targets)
            if heir := next(
                (each for each in dropped if fingerprint_of(each, target) == each.target.fingerprint), None
            ):
                known.target_name = target.target if known.target is heir.target else known.target_name
                heir.target.name = target.target
            else:
                tx.targets.append(tx.add(TARGETS, TargetState(target.target)))
        if (own.target.labelling, own.target.clock) != (target.labelling, tx.state.clock):
            if own.target.cases >= target.update.min_cases:  # A slip must not undo the known outcomes.
                refuse(target, unknown_activity(known, target) or reopened_cases(known, target))
            own.target.fingerprint, own.target.labelling = fingerprint_of(own, target), target.labelling
            edited = True
    return edited


def _label(tx: Transaction, process: Process, changed: set[str]) -> None:
    """Writes the cases that have changed. Without a new event, only time can: it decides one, or ends it."""
    targets = [(tx.on(each.target), each) for each in process.each_target()]
    open_cases = [own.read(CASES, "case_id", "decided_at", completed_at=None) for own, _ in targets]
    case_ids = sorted(changed.union(*(each["case_id"].tolist() for each in open_cases)))
    untouched = [
        {
            case: decided
            for case, decided in zip(each["case_id"].tolist(), each["decided_at"].notna(), strict=True)
            if case not in changed
        }
        for each in open_cases
    ]
    for page, history in in_pages(tx, process, case_ids, indicator_attributes(process)):
        ids = history.case_ids.tolist()
        for (own, target), decided in zip(targets, untouched, strict=True):
            outcomes = _trusted(history, indicator_on(history, target).outcomes(history), target)
            was_decided = np.array([decided.get(case, np.nan) for case in ids])
            same = (was_decided == ~np.isnan(outcomes.decided_at)) & np.isnan(history.completed_at)
            outdated = {*page, *ids}.difference(history.case_ids[same].tolist())
            replace_cases(own, list(outdated), _summaries(history, outcomes, np.flatnonzero(~same)))
        tx.state.feed.first_event = float(
            history.times.min(initial=tx.state.feed.first_event or tx.clock.timestamp())
        )
    for own, _ in targets:
        own.target.clock = tx.clock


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
    ignored = np.array([history.ignored.get(case, 0) for case in history.case_ids[which].tolist()], int)
    return pd.DataFrame(
        {
            "case_id": history.case_ids[which],
            "started_at": timestamps(history.started_at[which]),
            "last_event_at": timestamps(history.times[last_rows]),
            "last_activity": history.events["activity"].array[last_rows],
            "events": history.lengths[which] + ignored,
            "completed_at": timestamps(history.completed_at[which]),
            "decided_at": timestamps(outcomes.decided_at[which]),
            "outcome": pd.array(outcomes.value[which], dtype="boolean"),
        }
    )
