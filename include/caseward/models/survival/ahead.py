"""The features of a question, beside those of its case: the horizon, and the calendar up to it."""

import numpy as np

from caseward.cases.history import History, Prefixes
from caseward.days import DAY
from caseward.models.features.feature import Feature
from caseward.models.survival.baseline import Baseline
from caseward.models.survival.calendar import WORKING_DAYS, holidays_of, local_days, weekday_of
from caseward.process import Process

AHEAD = tuple(
    Feature("ahead", value=name) for name in ("horizon", "working days", "weekday", "deadline", "baseline")
)
"""They are a fit's last columns."""


def ahead_of(
    process: Process,
    history: History,
    prefixes: Prefixes,
    baseline: Baseline,
    horizon: np.ndarray | float,
    at_deadline: np.ndarray | bool = False,
) -> np.ndarray:
    """Prefixes by `AHEAD`, for a horizon in seconds."""
    started, holidays = history.started_at[history.case_of_row[prefixes.rows]], holidays_of(process)
    began, now, then = (local_days(each, process) for each in (started, prefixes.at, prefixes.at + horizon))
    [working] = np.diff(WORKING_DAYS.elapsed(np.array([now, then]), holidays), axis=0)
    odds = baseline.log_odds(began, now, then, holidays)
    return np.column_stack(np.broadcast_arrays(horizon / DAY, working, weekday_of(then), at_deadline, odds))
