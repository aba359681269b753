"""Arrays over a history's rows in which no row depends on a later one."""

import numpy as np
import pandas as pd

from caseward.cases.history import History, Prefixes
from caseward.process.predict import Complete


def latest_row(history: History, marked: np.ndarray) -> np.ndarray:
    """Per row, the latest marked row of its case so far; -1 before the first."""
    latest = np.maximum.accumulate(np.where(marked, np.arange(len(marked)), -1))
    return np.where(latest >= history.first_row[history.case_of_row], latest, -1)


def so_far(history: History, marked: np.ndarray) -> np.ndarray:
    """Per row, whether it or an earlier row of its case is marked."""
    return latest_row(history, marked) >= 0


def previous(history: History, values: np.ndarray, at_first: float) -> np.ndarray:
    """Per row, the value of the row before it in its case."""
    shifted = np.roll(values, 1)
    shifted[history.first_row] = at_first
    return shifted


def latest_value(history: History, values: np.ndarray) -> np.ndarray:
    """Per row, its case's latest number so far that is not NaN."""
    return np.append(values, np.nan)[latest_row(history, ~np.isnan(values))]


def first_value(history: History, values: np.ndarray) -> np.ndarray:
    """Per row, its case's first number that is not NaN, from that row on."""
    had_one = previous(history, so_far(history, ~np.isnan(values)), False)
    return latest_value(history, np.where(had_one, np.nan, values))


def is_over(history: History, prefixes: Prefixes) -> np.ndarray:
    """Whether each case was complete at the prefix's time, even if it was reopened later."""
    return history.over_at(prefixes.rows) <= history.known_at(prefixes)


def first_time(history: History, activities: tuple[str, ...]) -> np.ndarray:
    """Per case, when one of these activities first occurred; NaN if none has."""
    times = np.where(history.is_activity(activities), history.times, np.nan)
    return first_value(history, times)[history.last_row]


def last_time(history: History) -> np.ndarray:
    """Per case, the time of its last event; NaN while it is open."""
    return np.where(np.isnan(history.completed_at), np.nan, history.times[history.last_row])


def seen_after(until: tuple[str, ...], complete: Complete | None) -> float:
    """The seconds that an end takes to show. Where no activity marks it, only a long silence does."""
    if until or complete is None or complete.activities or complete.idle is None:
        return 0
    return complete.idle.total_seconds()


def phases(history: History, cases: np.ndarray) -> np.ndarray:
    """A column with a fixed number in [0, 1) per case, so that a few ages each cover all ages."""
    return pd.util.hash_array(history.case_ids[cases].to_numpy(object), categorize=False)[:, None] / 2.0**64


def at_age(history: History, cases: np.ndarray, ages: np.ndarray | float) -> Prefixes:
    """Each case so many seconds after its start, even if it is over by then."""
    at = history.started_at[cases] + ages
    # Complex numbers sort by their real part first: here by case, then by time.
    rows = np.searchsorted(history.case_of_row + 1j * history.times, cases + 1j * at, side="right") - 1
    return Prefixes(rows, at)


def at_ages(history: History, cases: np.ndarray, ages: np.ndarray) -> Prefixes:
    """Each case at its row of ages in seconds, up to the present or to its completion."""
    moments = history.started_at[cases, None] + np.ceil(ages)
    reached = moments < np.fmin(history.completed_at[cases, None], history.known_until[cases, None])
    return at_age(history, np.broadcast_to(cases[:, None], ages.shape)[reached], np.ceil(ages)[reached])
