"""Before outcomes are worked out: how far the feed is complete, and where it broke an expectation."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd

from caseward.cases.history import seconds
from caseward.cases.revisions import is_filled_later
from caseward.feed import watermark
from caseward.feed.breaks import NO_END
from caseward.feed.cusum import LAG, REFERENCE_DAYS
from caseward.feed.learned import Daily
from caseward.feed.profile import KEYS, profile_of, profiled_columns
from caseward.monitoring.days import DAY, WEEK, day_of, start_of, within
from caseward.process import Process
from caseward.steps.breaks import update_breaks
from caseward.steps.histories import in_pages
from caseward.store import accuracy, arrivals, feed, watches
from caseward.store.connection import Transaction

MOST_CASES = 100_000
"""Of a long history, so many of the latest are profiled."""
RESCANNED_DAYS = 6 * WEEK
"""A quiet process needs weeks to show a break."""


def update_feed(tx: Transaction, process: Process, as_of: datetime, stale: pd.DataFrame) -> int | None:
    """Returns the first day whose cases need their outcomes worked out afresh, if any do.

    `stale` has the `case`, `earliest` and `is_new` of the events that count from now on.
    """
    state, now = tx.state.feed, as_of.timestamp()
    before, latest_event = replace(state), arrivals.log_span(tx)[1]
    latest, times = latest_event.timestamp() if latest_event else None, seconds(stale["earliest"])
    in_break = within(times // DAY, state.untrained)
    usual = times[stale["is_new"].to_numpy() & ~in_break]
    if latest and tx.state.clock:
        state.late_runs = [*state.late_runs, [now, watermark.lateness_of(usual, latest)]]
        state.late_runs = watermark.remembered(state.late_runs, now, now - tx.clock.timestamp())

    # A correction changes no value as it was first delivered, but it may mend a break.
    changed = times[stale["is_new"].to_numpy() | in_break | (latest is None)]
    first_day = _first_day_to_profile(tx, process, changed)
    spans = _profile(tx, process, as_of, stale, first_day) if first_day is not None else np.empty((2, 0))
    latest = float(spans[1].max(initial=latest or -np.inf))
    if np.isinf(latest):
        return None
    given = process.monitoring.lateness
    lateness = given.total_seconds() if given else watermark.usual_lateness(state.late_runs, now)
    state.watermark = latest - lateness

    today = int(latest // DAY)
    known = feed.list_breaks(tx)
    scanned = min(first_day or today, today - RESCANNED_DAYS)
    for each in known:
        if not each.accepted_by and each.stop > scanned:
            scanned = min(scanned, each.since - WEEK)
    oldest = scanned - REFERENCE_DAYS - LAG
    profile = feed.read_profile(tx, oldest)
    whole_days = min(int((now - lateness) // DAY), int(state.watermark // DAY) + 1)
    daily = Daily(profile, range(max(oldest, int(profile["day"].to_numpy().min(initial=today))), whole_days))
    breaks = update_breaks(tx, process, as_of, daily, scanned, known, spans[1] - spans[0])

    state.untrained = [each.touched for each in breaks]
    # While a column is broken, the scenarios must see its cases: an expert may have described this.
    state.unmonitored = [each.touched for each in breaks if each.decides_outcomes or each.until]
    state.gaps = [[each.since - 1, each.stop + 1] for each in breaks if each.decides_outcomes]
    unbroken = ~within(np.array(daily.days), state.gaps)
    silent_since = [each.since * DAY for each in breaks if each.kind == "events" and each.until is None]
    state.present = watermark.present_of(now, min([latest, *silent_since]), daily.events[:, 0][unbroken])

    missed = np.quantile(changed, 1 - watermark.NEARLY_ALL) if len(changed) else np.inf
    recount = _first_difference(before.unmonitored, state.unmonitored)
    if missed < (before.watermark or -np.inf) - DAY:
        recount = min(recount, int(missed // DAY))
    if recount < NO_END:
        accuracy.forget_cohorts(tx, recount)
    if recount < NO_END or before.profiled_by not in (None, state.profiled_by):
        watches.forget_watch(tx)
    return _first_difference(before.gaps, state.gaps) if before.gaps != state.gaps else None


def _first_day_to_profile(tx: Transaction, process: Process, changed: np.ndarray) -> int | None:
    state, times = tx.state.feed, np.sort(changed[~np.isnan(changed)])
    days = [int(time // DAY) for time in times[-MOST_CASES:][:1]]
    if state.profiled_by != (settings := process.fingerprint("predict", "features", "renamed")):
        state.profiled_by = settings
        if tx.state.clock:
            days.append(day_of(arrivals.start_of_latest(tx, MOST_CASES, tx.clock)))
            days += [first - REFERENCE_DAYS - LAG for first, _ in state.untrained]
    return min(days, default=None)


def _profile(
    tx: Transaction, process: Process, as_of: datetime, stale: pd.DataFrame, first_day: int
) -> np.ndarray:
    """Returns the times of the first and of the latest event of each case that it met."""
    state, columns = tx.state.feed, profiled_columns(process)
    recent = ~(stale["earliest"] < start_of(first_day)) | ~stale["is_new"]
    case_ids = sorted({*stale["case"][recent], *arrivals.active_since(tx, start_of(first_day))})
    parts, spans = [], [np.empty((2, 0))]
    for _, history in in_pages(tx, process, case_ids, as_of, columns, namesakes=True):
        parts.append(profile_of(process, history, first_day))
        spans.append(history.times[np.array([history.first_row, history.last_row])])
        later = [column for column in columns if is_filled_later(history, column)]
        state.filled_later = sorted({*state.filled_later, *later})
    if parts:
        profile = parts[0] if len(parts) == 1 else pd.concat(parts).groupby(KEYS, as_index=False).sum()
        feed.replace_profile(tx, first_day, profile)
    return np.hstack(spans)


def _first_difference(before: list, after: list) -> int:
    return int(
        min((each[0] for each in before + after if (each in before) != (each in after)), default=NO_END)
    )
