"""Moments between events to learn from, on a grid that knows nothing of a case's future."""

import numpy as np
import pandas as pd

from caseward.cases.history import History, Prefixes


def phases(history: History, cases: np.ndarray) -> np.ndarray:
    """A column with a fixed number in [0, 1) per case, so that a few ages each cover all ages."""
    return pd.util.hash_array(history.case_ids[cases].to_numpy(object), categorize=False)[:, None] / 2.0**64


def at_ages(history: History, cases: np.ndarray, ages: np.ndarray) -> Prefixes:
    """Each case at its row of ages in seconds, up to the present or to its completion."""
    moments = history.started_at[cases, None] + np.ceil(ages)
    reached = moments < np.fmin(history.completed_at[cases, None], history.known_until[cases, None])
    owners, at = np.broadcast_to(cases[:, None], ages.shape)[reached], moments[reached]
    # Complex numbers sort by their real part first: here by case, then by time.
    rows = np.searchsorted(history.case_of_row + 1j * history.times, owners + 1j * at, side="right") - 1
    return Prefixes(rows, at)
