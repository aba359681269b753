"""Keeping the breaks of learned expectations, telling of them, and accepting one as real."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from caseward.alerts.alert import Alert, Severity
from caseward.cases.cohorts import NEARLY_ALL
from caseward.errors import UserError
from caseward.feed.breaks import NO_END, Break
from caseward.feed.cusum import REFERENCE_DAYS
from caseward.feed.learned import Daily, find_breaks
from caseward.indicators import indicator_for
from caseward.learning.fit import UnreadableFit
from caseward.monitoring.days import start_of, written
from caseward.monitoring.drift.finding import LEANS_FROM
from caseward.monitoring.verdict import Finding, Verdict
from caseward.process import Process
from caseward.steps.models import load_model
from caseward.store import arrivals, events, feed, outbox, registry
from caseward.store.connection import Transaction

EXPECTATION = "expectation"
BY_ITSELF = "caseward"
SAMPLED_CASES = 200


def update_breaks(
    tx: Transaction,
    process: Process,
    as_of: datetime,
    daily: Daily,
    first_day: int,
    known: list[Break],
    ages: np.ndarray,
) -> list[Break]:
    """Judges the days from `first_day` afresh. Returns the breaks that keep cases out of training.

    `ages` are those of recent cases at their latest event. They stand in for a horizon that is not yet known.
    """
    settled = [each for each in known if each.accepted_by or each.stop <= first_day]
    unsettled = [each for each in known if each not in settled]
    live = registry.live_version(tx)
    horizon = indicator_for(process).horizon or (
        live.horizon if live else timedelta(seconds=np.quantile([0, *ages], NEARLY_ALL))
    )
    found = [
        each
        for each in find_breaks(process, daily, first_day, settled, -(-horizon // timedelta(days=1)))
        if not (each.kind == "filled" and each.subject in tx.state.feed.filled_later)
    ]
    for each in found:
        if earlier := next(filter(each.is_same_as, unsettled), None):
            unsettled.remove(earlier)
            each.id, each.reach = earlier.id, max(each.reach, earlier.reach)
            each.replacement = each.replacement or earlier.replacement
        if each.kind == "filled" and not each.until and not each.replacement:
            each.replacement = _new_column(tx, each)
        if live and not each.decides_outcomes and _is_hardly_used(tx, process, live, each.subject):
            each.accepted_by, each.accepted_at = BY_ITSELF, as_of
        if each != earlier:
            feed.save_break(tx, each)
            outbox.raise_alert(tx, _alert(process, each, as_of))
    feed.delete_breaks(tx, unsettled)
    return [each for each in (*settled, *found) if not each.accepted_by]


def check_expectations(tx: Transaction, process: Process) -> list[Verdict]:
    lasting = [each for each in feed.list_breaks(tx) if each.until is None and not each.accepted_by]
    if not lasting:
        return []
    alert = _alert(process, lasting[-1], tx.clock)
    data = {"breaks": [{"id": each.id, "words": each.title, "cure": cure(process, each)} for each in lasting]}
    finding = Finding(alert.title, start_of(lasting[-1].since), alert.details, data, alert.severity)
    return [Verdict(EXPECTATION, "fired", "; ".join(each.title for each in lasting), {}, finding)]


def mark_accepted(tx: Transaction, number: int | None, actor: str, at: datetime) -> Break:
    """From its first day on, the feed is what is expected. Without a number, the only break."""
    unaccepted = [each for each in feed.list_breaks(tx) if not each.accepted_by]
    named = [each for each in unaccepted if number in (None, each.id)]
    if len(named) != 1:
        listed = "; ".join(f"{each.id}: {each.title}" for each in unaccepted)
        raise UserError(f"name a break to accept. {listed}" if listed else f"{tx.state.name} has no break")
    feed.save_break(tx, accepted := replace(named[0], accepted_by=actor, accepted_at=at))
    return accepted


def cure(process: Process, found: Break) -> str:
    if found.accepted_by:
        return "The model hardly uses it, so its cases are learned from as they are. Check it in `features`."
    block = "activities" if found.kind == "activity" else "columns"
    mend = "Deliver them if the source has them." if found.kind == "events" else "Have the export mended."
    if found.replacement:
        names = f"{found.replacement!r}: {found.subject!r}"
        mend = f"If that is only a new name, add this to the process file: renamed: {{{block}: {{{names}}}}}."
    return f"{mend} If the change is real: caseward accept {process.name} {found.id}"


def _alert(process: Process, found: Break, as_of: datetime) -> Alert:
    # Silence has a critical alert of its own.
    severity: Severity = "warning" if found.accepted_by or found.kind == "events" else "critical"
    first, stop = found.touched
    period = f"since {written(first)}" if found.until is None else f"from {written(first)} to {written(stop)}"
    details = (
        [] if found.accepted_by else [f"Cases that began {period} are kept out of training and the gate."]
    )
    if found.decides_outcomes:
        details.append("Outcomes that would rest on the missing events stay unknown.")
    path = f"/caseward/{process.name}/quality"
    return Alert(
        f"break {found.id}",
        as_of,
        EXPECTATION,
        severity,
        found.title,
        [*details, cure(process, found)],
        path=path,
    )


def _is_hardly_used(tx: Transaction, process: Process, live: registry.Version, column: str) -> bool:
    """To stop learning for the sake of such a column would do more harm than its loss."""
    if live.strategy == registry.FALLBACK:
        return False
    try:
        shares = load_model(tx, live).importance()
    except UnreadableFit:
        return False
    return (
        sum(share for name, share in shares.items() if process.columns.in_frame(name) == column) < LEANS_FROM
    )


def _new_column(tx: Transaction, found: Break) -> str | None:
    """The only one that was not filled before the break."""
    older = arrivals.sample_begun_on(tx, range(found.since - REFERENCE_DAYS, found.since), SAMPLED_CASES)
    before = events.column_names(tx, older, filled_before=start_of(found.since - 1))
    during = events.column_names(
        tx, arrivals.latest_active(tx, SAMPLED_CASES), filled_before=start_of(NO_END)
    )
    return new.pop() if len(new := during - before) == 1 else None
