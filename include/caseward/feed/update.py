"""Before outcomes are worked out: how far the feed is complete, and where it broke an expectation."""

from functools import partial

import numpy as np
import pandas as pd

from caseward.cases.history import seconds
from caseward.cases.revisions import is_filled_later
from caseward.cases.store import WORKLOAD, case_ids_where, start_of_latest
from caseward.days import DAY, WEEK, day_of, start_of, within
from caseward.db.connection import Transaction
from caseward.db.tables import Between, Frames
from caseward.feed.cusum import LAG, REFERENCE_DAYS
from caseward.feed.days_off import YEAR, delayed_cohorts, holidays, stood_still
from caseward.feed.keeping import horizon_in_days, update_breaks
from caseward.feed.learned import Daily
from caseward.feed.profile import ANY, KEYS, awaited_values, profile_of, profiled_columns
from caseward.feed.store import BREAKS, PROFILES
from caseward.feed.watermark import (
    NEARLY_ALL_EVENTS,
    lateness_of,
    longest_pause,
    present_of,
    remembered,
    usual_lateness,
)
from caseward.models.features.load import Queueing, queueings, workload_of
from caseward.models.histories import in_pages
from caseward.process import Process

MOST_CASES = 100_000
"""Of a long history, so many of the latest are profiled."""
RESCANNED_DAYS = 6 * WEEK
"""A quiet process needs weeks to show a break."""


def update_feed(tx: Transaction, process: Process, stale: pd.DataFrame, since_last_run: float) -> None:
    """`stale` has the `case_id`, `earliest` and `is_new` of the events that count from now on."""
    feed, now = tx.state.feed, tx.clock.timestamp()
    times, is_new = seconds(stale["earliest"]), stale["is_new"].to_numpy(bool)
    in_break = within(times // DAY, feed.untrained)
    if feed.latest_event is not None:
        run = [now, *lateness_of(times[is_new & ~in_break], feed.latest_event)]
        feed.late_runs = remembered([*feed.late_runs, run], now, since_last_run)

    # A correction changes no value as it was first delivered, but it may mend a break.
    changed = np.sort(times[(is_new | in_break | (feed.latest_event is None)) & ~np.isnan(times)])
    if (
        len(changed)
        and (missed := np.quantile(changed, 1 - NEARLY_ALL_EVENTS)) < (feed.watermark or -np.inf) - DAY
    ):
        feed.recount_from(int(missed // DAY))
    first_day = _first_day_to_profile(tx, process, changed)
    starts, ends = np.empty((2, 0)) if first_day is None else _profile(tx, process, stale, first_day)
    if len(ends):
        feed.latest_event = float(ends.max(initial=feed.latest_event or -np.inf))
    if feed.latest_event is not None:
        given = process.monitoring.lateness
        lateness = given.total_seconds() if given else usual_lateness(feed.late_runs, now)
        feed.watermark = feed.latest_event - lateness
        whole_days = min(int((now - lateness) // DAY), int(feed.watermark // DAY) + 1)
        _judge(tx, process, first_day or whole_days, whole_days, ends - starts)


def _judge(tx: Transaction, process: Process, first_day: int, stop: int, ages: np.ndarray) -> None:
    """Looks for breaks in the latest days, and notes in the feed what follows from them."""
    feed, known = tx.state.feed, sorted(tx.find(BREAKS), key=lambda each: -each.since)
    scanned = min(first_day, stop - RESCANNED_DAYS)
    for each in known:
        if not each.accepted_by and each.stop > scanned:
            scanned = min(scanned, each.since - WEEK)
    profile = tx.read(PROFILES, day=Between(scanned - REFERENCE_DAYS - LAG))
    horizon = horizon_in_days(tx, process, ages)
    _note_days_off(tx, process, horizon)
    daily = Daily(profile, range(int(profile["day"].to_numpy().min(initial=stop)), stop), feed.days_off)
    breaks = update_breaks(tx, process, tx.clock, daily, scanned, known, horizon)

    feed.untrained = [each.touched for each in breaks]
    feed.gaps = [[each.since - 1, each.stop + 1] for each in breaks if each.decides_outcomes]
    # While a column is broken, the scenarios must see its cases: an expert may have described this.
    unmonitored = [each.touched for each in breaks if each.decides_outcomes or each.until]
    feed.recount_from(first_difference(feed.unmonitored, unmonitored))
    feed.unmonitored = unmonitored
    silent_since = [each.since * DAY for each in breaks if each.kind == "events" and each.until is None]
    usual_days = daily.events[~within(np.array(daily.days), feed.gaps), 0]
    feed.longest_pause = longest_pause(usual_days)
    feed.present = present_of(feed, tx.clock.timestamp(), min([feed.latest_event or 0, *silent_since]))


def _note_days_off(tx: Transaction, process: Process, horizon: int) -> None:
    feed, today = tx.state.feed, day_of(tx.clock)
    days, ahead = holidays(process), today + min(horizon, REFERENCE_DAYS) + WEEK
    if (feed.first_event or np.inf) < (today - YEAR) * DAY:
        then = Between(today - YEAR - REFERENCE_DAYS - RESCANNED_DAYS, ahead - YEAR)
        days |= stood_still(
            tx.read(PROFILES, "day", "events", day=then, attribute=ANY).groupby("day")["events"].sum()
        )
    # What was a day off stays one, though last year's counts for it are no longer read.
    days |= {day for day in feed.days_off if day < today}
    feed.days_off = sorted(day for day in days if today - YEAR - horizon < day < ahead)
    feed.delayed = delayed_cohorts(feed.days_off, horizon)


def _first_day_to_profile(tx: Transaction, process: Process, changed: np.ndarray) -> int | None:
    feed, days = tx.state.feed, [int(time // DAY) for time in changed[-MOST_CASES:][:1]]
    settings = f"{process.fingerprint('renamed')} {profiled_columns(process)} {awaited_values(process)}"
    if ways := _queueings(process):
        settings += f" {ways} {process.live_completion.activities}"
    if feed.profiled_by != settings and tx.target.cases:
        days.append(day_of(start_of_latest(tx, MOST_CASES, tx.clock)))
        days += [first - REFERENCE_DAYS - LAG for first, _ in feed.untrained]
        feed.recount_from(day_of(tx.clock) if feed.profiled_by else None)
    feed.profiled_by = settings
    return min(days, default=None)


def _profile(tx: Transaction, process: Process, stale: pd.DataFrame, first_day: int) -> np.ndarray:
    """Returns the times of the first and of the latest event of each case that it met."""
    feed, columns, since = tx.state.feed, profiled_columns(process), start_of(first_day)
    recent = stale["case_id"][~(stale["earliest"] < since) | ~stale["is_new"]].tolist()
    case_ids = sorted({*recent, *case_ids_where(tx, last_event_at=Between(since))})
    parts, counts, spans, ways = [], [], [np.empty((2, 0))], _queueings(process)
    for _, history in in_pages(tx, process, case_ids, columns):
        parts.append(profile_of(process, history, first_day))
        counts += [workload_of(history, ways, first_day)] if ways else []
        spans.append(history.times[np.array([history.first_row, history.last_row])])
        feed.filled_later = sorted({*feed.filled_later, *filter(partial(is_filled_later, history), columns)})
    if parts:
        _rewrite(tx, PROFILES, first_day, parts, KEYS)
    if counts:
        _rewrite(tx, WORKLOAD, first_day, counts, ["queue", "day"])
    return np.hstack(spans)


def _rewrite(
    tx: Transaction, table: Frames, first_day: int, parts: list[pd.DataFrame], keys: list[str]
) -> None:
    tx.delete(table, day=Between(first_day))
    tx.append(table, parts[0] if len(parts) == 1 else pd.concat(parts).groupby(keys, as_index=False).sum())


def _queueings(process: Process) -> list[Queueing]:
    return sorted({each for target in process.each_target() for each in queueings(target)})


def first_difference(before: list[list[int]], after: list[list[int]]) -> int | None:
    return min((each[0] for each in before + after if (each in before) != (each in after)), default=None)
