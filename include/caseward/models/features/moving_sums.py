"""How full each queue has lately been, and how much has flowed through it, from the daily counts."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from caseward.cases.workload import COUNTS, FADING_DAYS

FLOWS = ("joined", "moved", "ended")
WINDOW = 3 * FADING_DAYS
SPANS = (2, 7, 28)
"""The days over which a pace is averaged."""
SUMS = [(count, span) for count in ("waiting", *FLOWS) for span in SPANS]


def days_behind(days: np.ndarray) -> range:
    """Those whose counts the moving sums of these days rest on."""
    return range(int(days.min()) - 2 * WINDOW, int(days.max()) + 1)


def moving_sums(counts: pd.DataFrame, queues: np.ndarray, days: np.ndarray) -> np.ndarray:
    """For each queue on its day: how many wait, and then `SUMS`."""
    span, (numbers, places) = days_behind(days), np.unique(queues, return_inverse=True)
    asked = places.reshape(queues.shape), days - span.start
    queue, day = counts["queue"].to_numpy(), counts["day"].to_numpy() - span.start
    rows = np.flatnonzero(np.isin(queue, numbers) & (day >= 0) & (day < len(span)))
    joined, departed, moved, ended = table = np.zeros((len(COUNTS), len(numbers), len(span)))
    table[:, np.searchsorted(numbers, queue[rows]), day[rows]] = counts[COUNTS].to_numpy(float)[rows].T
    waiting = np.maximum(_faded(joined - departed, FADING_DAYS), 0)
    daily = {"waiting": waiting, "joined": joined, "moved": moved, "ended": ended}
    sums = np.empty((1 + len(SUMS), *queues.shape))
    sums[0] = waiting[asked]
    for row, (count, length) in enumerate(SUMS, 1):
        sums[row] = _faded(daily[count], length)[asked]
    return sums


def _faded(daily: np.ndarray, days: int) -> np.ndarray:
    """Exponentially weighted sums. They stop at `WINDOW`, so it does not matter how much more was read."""
    sums = lfilter([1], [1, -np.exp(-1 / days)], daily)
    sums[:, WINDOW:] -= np.exp(-WINDOW / days) * sums[:, :-WINDOW]
    return sums
