"""A log that was cut at a date begins with the remains of older cases. They are no reference."""

import numpy as np

from caseward.cases.history import History
from caseward.monitoring.change_points.evidence import evidence, threshold

HORIZONS_TO_CLEAR = 2


def is_left_truncated(history: History, horizon: float) -> bool:
    """Whether the cases of the first half horizon open with other activities than the later ones."""
    codes, activities = history.codes("activity")
    openings, early = codes[history.first_row], history.started_at < history.started_at.min() + horizon / 2
    first, later = (np.bincount(openings[part], minlength=len(activities)) for part in (early, ~early))
    unusual = evidence(first, np.full(len(first), first.sum()), later, np.full(len(later), later.sum()))
    return bool(unusual.max() > threshold(len(activities)))
