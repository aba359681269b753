"""Keeping the breaks of learned expectations, telling of them, and accepting one as real."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from caseward.alerts import outbox
from caseward.alerts.alert import Alert, Severity
from caseward.cases.cohorts import NEARLY_ALL
from caseward.cases.events import events_of
from caseward.cases.store import latest_active, sample_begun_on
from caseward.days import start_of, written
from caseward.db.connection import Transaction
from caseward.errors import UserError
from caseward.feed.breaks import NO_END, Break
from caseward.feed.cusum import REFERENCE_DAYS
from caseward.feed.learned import Daily, find_breaks
from caseward.feed.store import BREAKS
from caseward.models import registry
from caseward.models.features import feature_attributes
from caseward.models.fit import UnreadableFit
from caseward.models.model import LEANS_FROM
from caseward.models.registry import Version
from caseward.models.selection import seen_until
from caseward.models.serving import load_model
from caseward.process import Process
from caseward.targets import indicator_for

EXPECTATION = "expectation"
BY_ITSELF = "caseward"
SAMPLED_CASES = 200


def horizon_in_days(tx: Transaction, process: Process, ages: np.ndarray) -> int:
    """`ages` are those of recent cases at their latest event. They stand in for one that is not yet known."""
    targets = [(each, registry.live_version(tx.on(each.target))) for each in process.each_target()]
    unknown = timedelta(seconds=np.quantile([0, *ages], NEARLY_ALL))
    horizon = max(
        indicator_for(each).horizon or (live.horizon if live else unknown) for each, live in targets
    )
    return -(-horizon // timedelta(days=1))


def update_breaks(
    tx: Transaction,
    process: Process,
    as_of: datetime,
    daily: Daily,
    first_day: int,
    known: list[Break],
    horizon_days: int,
) -> list[Break]:
    """Judges the days from `first_day` afresh. Returns the breaks that keep cases out of training."""
    settled = [each for each in known if each.accepted_by or each.stop <= first_day]
    unsettled = [each for each in known if each not in settled]
    targets = [(each, registry.live_version(tx.on(each.target))) for each in process.each_target()]
    found = [
        each
        for each in find_breaks(process, daily, first_day, settled, horizon_days)
        if not (each.kind == "filled" and each.subject in tx.state.feed.filled_later)
    ]
    for each in found:
        if earlier := next(filter(each.is_same_as, unsettled), None):
            unsettled.remove(earlier)
            each.id, each.reach = earlier.id, max(each.reach, earlier.reach)
            each.replacement = each.replacement or earlier.replacement
        if each.kind == "filled" and not each.until and not each.replacement:
            each.replacement = _new_column(tx, each)
        if not each.decides_outcomes and all(
            _is_hardly_used(tx, *target, each.subject) for target in targets
        ):
            each.accepted_by, each.accepted_at = BY_ITSELF, as_of
        if each != earlier:
            each.id = tx.save(BREAKS, each).id
            if not earlier and not each.accepted_by:
                for target, live in targets:
                    _withdraw(tx.on(target.target), target, live, each)
            outbox.raise_alert(tx.on(None), break_alert(process, each, as_of))
    tx.delete(BREAKS, id=[each.id for each in unsettled])
    return [each for each in (*settled, *found) if not each.accepted_by]


def mark_accepted(tx: Transaction, process: Process, number: int | None, actor: str, at: datetime) -> Break:
    """From its first day on, the feed is what is expected. Without a number, the only break."""
    unaccepted = tx.find(BREAKS, accepted_by=None)
    named = [each for each in unaccepted if number in (None, each.id)]
    if len(named) != 1:
        listed = "; ".join(f"{each.id}: {each.title}" for each in unaccepted)
        raise UserError(f"name a break to accept. {listed}" if listed else f"{tx.state.name} has no break")
    if named[0].kind == "activity" and named[0].replacement:
        raise UserError(
            f"its cases would be taken never to reach {named[0].subject}. {cure(process, named[0])}"
        )
    tx.update(BREAKS, accepted := replace(named[0], accepted_by=actor, accepted_at=at))
    return accepted


def cure(process: Process, found: Break) -> str:
    if found.accepted_by:
        return "The model hardly uses it, so its cases are learned from as they are. Check it in `features`."
    accept = f"If the change is real: caseward accept {process.name} {found.id}"
    if not found.replacement:
        mend = {
            "events": "Deliver them if the source has them.",
            "value": "Map a new spelling under `renamed`.",
        }
        return f"{mend.get(found.kind, 'Have the export mended.')} {accept}"
    block = "activities" if found.kind == "activity" else "columns"
    mapping = f"renamed: {{{block}: {{{found.replacement!r}: {found.subject!r}}}}}"
    otherwise = f"Otherwise list it beside {found.subject}." if found.kind == "activity" else accept
    return f"If that is only a new name, add this to the process file: {mapping}. {otherwise}"


def break_alert(process: Process, found: Break, as_of: datetime) -> Alert:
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


def _withdraw(tx: Transaction, process: Process, live: Version | None, found: Break) -> None:
    """Takes a version out of service that learned from the break before that was noticed."""

    def is_clean(version: Version) -> bool:
        is_earlier = version.as_of <= start_of(found.since + 1)
        return is_earlier or seen_until(process, version) < start_of(found.touched[0])

    if live and not is_clean(live) and not (deployments := registry.deployments(tx))[0].pinned:
        earlier = (registry.find_version(tx, each.version) for each in deployments)
        if clean := next(filter(is_clean, filter(None, earlier)), None):
            reason = f"version {live.version} learned from cases that a break has touched"
            number = registry.add_deployment(tx, clean.version, reason, BY_ITSELF).id
            title = f"version {clean.version} is live again: {reason}"
            outbox.raise_alert(tx, Alert(f"deployment {number}", tx.clock, "deployment", "info", title))


def _is_hardly_used(tx: Transaction, process: Process, live: Version | None, column: str) -> bool:
    """To stop learning for the sake of such a column would do more harm than its loss."""
    if column not in feature_attributes(process):
        return True
    if live is None or live.strategy == registry.FALLBACK:
        return False
    try:
        shares = load_model(tx.on(process.target), live).importance()
    except UnreadableFit:
        return False
    return (
        sum(share for name, share in shares.items() if process.columns.in_frame(name) == column) < LEANS_FROM
    )


def _new_column(tx: Transaction, found: Break) -> str | None:
    """The only one that was not filled before the break."""
    older = sample_begun_on(tx, range(found.since - REFERENCE_DAYS, found.since), SAMPLED_CASES)
    before = events_of(tx).columns(older, filled_before=start_of(found.since - 1))
    during = events_of(tx).columns(
        latest_active(tx, SAMPLED_CASES)["case_id"].tolist(), filled_before=start_of(NO_END)
    )
    return new.pop() if len(new := during - before) == 1 else None
