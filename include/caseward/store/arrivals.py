"""Cases by when they began. Each query reads one stretch of an index, however long the history."""

from collections.abc import Iterable, Sequence
from datetime import datetime

import numpy as np

from caseward.monitoring.days import start_of
from caseward.store.connection import Transaction


def begun_outside(ranges: Iterable[Sequence[int]]) -> str:
    """A condition on a case: it began in none of these ranges of days."""
    within = (
        f"started_at >= '{start_of(first)}' AND started_at < '{start_of(stop)}'" for first, stop in ranges
    )
    return f"NOT ({' OR '.join(within) or 'false'})"


def active_since(tx: Transaction, time: datetime) -> list[str]:
    return tx.column(
        "SELECT case_id FROM cases WHERE process_id = %(process)s AND last_event_at >= %(time)s", time=time
    )


def latest_active(tx: Transaction, most: int) -> list[str]:
    return tx.column(
        "SELECT case_id FROM cases WHERE process_id = %(process)s ORDER BY last_event_at DESC LIMIT %(most)s",
        most=most,
    )


def log_span(tx: Transaction) -> tuple[datetime | None, datetime | None]:
    """The times of the first and of the latest event that count."""
    [row] = tx.rows(
        """SELECT min(started_at) AS first, max(last_event_at) AS last
        FROM cases WHERE process_id = %(process)s"""
    )
    return row["first"], row["last"]


def begun_on(tx: Transaction, spans: Iterable[range], most_a_day: int = 500) -> list[str]:
    """The cases of these days; of a busier day, a fixed sample."""
    days = sorted({day for span in spans for day in span})
    return tx.column(
        f"""SELECT case_id FROM unnest(%(days)s::timestamptz[]) AS wanted (day), LATERAL (
            SELECT case_id FROM cases WHERE process_id = %(process)s
              AND started_at >= day AND started_at < day + interval '1 day'
              AND {begun_outside(tx.state.feed.unmonitored)}
            ORDER BY md5(case_id) LIMIT %(most)s
        ) c""",
        days=[start_of(day) for day in days],
        most=most_a_day,
    )


def sample_begun_on(tx: Transaction, days: range, most: int) -> list[str]:
    return tx.column(
        f"""SELECT case_id FROM cases
        WHERE process_id = %(process)s AND started_at >= %(start)s AND started_at < %(stop)s
          AND {begun_outside(tx.state.feed.unmonitored)}
        ORDER BY md5(case_id) LIMIT %(most)s""",
        start=start_of(days.start),
        stop=start_of(days.stop),
        most=most,
    )


def start_of_latest(tx: Transaction, cases: int, up_to: datetime) -> datetime:
    """When the oldest of so many cases began, counting back from a time."""
    return tx.value(
        f"""SELECT coalesce(min(started_at), %(up_to)s) FROM (
            SELECT started_at FROM cases WHERE process_id = %(process)s AND started_at <= %(up_to)s
              AND {begun_outside(tx.state.feed.untrained)}
            ORDER BY started_at DESC LIMIT %(cases)s
        ) latest""",
        cases=cases,
        up_to=up_to,
    )


def new_cases_per_day(tx: Transaction, up_to: datetime, days: int) -> np.ndarray:
    """For so many spans of 24 hours that end at a time, the latest last."""
    counts = tx.column(
        """SELECT (SELECT count(*) FROM cases WHERE process_id = %(process)s
            AND started_at > %(up_to)s - back * interval '1 day'
            AND started_at <= %(up_to)s - (back - 1) * interval '1 day')
        FROM generate_series(%(days)s, 1, -1) back""",
        up_to=up_to,
        days=days,
    )
    return np.array(counts, int)
