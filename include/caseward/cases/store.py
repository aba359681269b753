"""One row per target and case: where the case stands, and its outcome once that is known.

Each query reads one stretch of an index, however long the history.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from caseward.cases.history import seconds
from caseward.cases.workload import COUNTS
from caseward.days import DAY, start_of, within
from caseward.db.connection import Transaction
from caseward.db.frames import TEXT, TIME
from caseward.db.tables import Between, Frames
from caseward.process import Process

CASES = Frames(
    "cases",
    {"case_id": TEXT, "started_at": TIME, "last_event_at": TIME, "last_activity": TEXT, "events": pa.int64()}
    | {"completed_at": TIME, "decided_at": TIME, "outcome": pa.bool_()},
)
STALE_CASES = Frames(
    "stale_cases", {"case_id": TEXT, "due": TIME, "earliest": TIME, "is_new": pa.bool_()}, "process"
)
WORKLOAD = Frames(
    "workload", {"queue": pa.int64(), "day": pa.int64()} | dict.fromkeys(COUNTS, pa.float64()), "process"
)
INSTANT = timedelta(microseconds=1)
MOST_A_DAY = 500


def case_ids_where(tx: Transaction, **where: Any) -> list[str]:
    return tx.read(CASES, "case_id", **where)["case_id"].tolist()


def count_open(tx: Transaction) -> int:
    return len(tx.read(CASES, "events", completed_at=None))


def take_stale(tx: Transaction, as_of: datetime) -> pd.DataFrame:
    """The cases with events that count from now on. Taking them clears the marks."""
    due = Between(stop=as_of + INSTANT)
    marks = tx.read(STALE_CASES, "case_id", "earliest", "is_new", due=due)
    tx.delete(STALE_CASES, due=due)
    return marks.sort_values("earliest").drop_duplicates(["case_id", "is_new"])


def replace_cases(tx: Transaction, case_ids: Sequence[str], summaries: pd.DataFrame) -> None:
    """Puts the summaries in the place of these cases' rows. A case may have lost all its events."""
    old = tx.read(CASES, "events", case_id=case_ids)["events"]
    tx.delete(CASES, case_id=case_ids)
    tx.append(CASES, summaries)
    tx.target.events += int(summaries["events"].sum() - old.sum())
    tx.target.cases += len(summaries) - len(old)


def latest_cases(tx: Transaction, most: int | None, *columns: str, **where: Any) -> pd.DataFrame:
    """By their start, the oldest first."""
    return tx.read(CASES, *columns, order=("started_at", "case_id"), limit=most, **where)[::-1]


def latest_active(tx: Transaction, most: int) -> pd.DataFrame:
    return tx.read(CASES, "case_id", "last_event_at", order=("last_event_at", "case_id"), limit=most)


def count_decided(tx: Transaction, started_after: datetime, horizon: timedelta) -> int:
    """The cases that are fit to learn from."""
    begun = Between(started_after + INSTANT, tx.watermark - horizon + INSTANT)
    cases = tx.read(CASES, "started_at", "decided_at", started_at=begun)
    return int(outside(cases, tx.state.feed.untrained)["decided_at"].count())


def start_of_latest(tx: Transaction, cases: int, up_to: datetime) -> datetime:
    """When the oldest of so many cases began, counting back over those that can be learned from."""
    for first, stop in [*sorted(tx.state.feed.untrained, reverse=True), (0, 0)]:
        found = latest_cases(
            tx, cases, "started_at", started_at=Between(start_of(stop) if stop else None, up_to + INSTANT)
        )
        oldest, cases = min(found["started_at"][:1], default=up_to), cases - len(found)
        if not cases:
            break
        up_to = min(up_to, start_of(first))
    return pd.Timestamp(oldest).to_pydatetime()


def begun_on(tx: Transaction, spans: Iterable[range]) -> list[str]:
    """The monitored cases of these days; of a busier day, a fixed sample."""
    days = np.unique([day for span in spans for day in span])
    stretches = np.split(days, np.flatnonzero(np.diff(days) > 1) + 1)
    cases = pd.concat(shuffled(tx, range(each[0], each[-1] + 1)) for each in stretches)
    return cases.groupby(seconds(cases["started_at"]) // DAY).head(MOST_A_DAY)["case_id"].tolist()


def sample_begun_on(tx: Transaction, days: range, most: int) -> list[str]:
    return shuffled(tx, days)["case_id"][:most].tolist()


def ended_at(cases: pd.DataFrame, process: Process) -> np.ndarray:
    """From rows of a `remaining_time` target: when each wait ended; NaN while it lasts."""
    decided = seconds(cases["decided_at"])
    return decided if process.predict.until else np.minimum(decided, seconds(cases["last_event_at"]))


def outside(cases: pd.DataFrame, ranges: list[list[int]]) -> pd.DataFrame:
    """Those that began in none of these ranges of days."""
    return cases[~within(seconds(cases["started_at"]) // DAY, ranges)] if ranges else cases


def shuffled(tx: Transaction, days: range) -> pd.DataFrame:
    """In an order that their ids alone settle."""
    cases = tx.read(
        CASES, "case_id", "started_at", started_at=Between(start_of(days.start), start_of(days.stop))
    )
    cases = outside(cases, tx.state.feed.unmonitored + tx.state.feed.delayed)
    return cases.iloc[np.argsort(pd.util.hash_array(cases["case_id"].to_numpy(object), categorize=False))]
