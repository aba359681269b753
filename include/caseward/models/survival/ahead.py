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


class Ahead:
    """The time from each prefix to a horizon, in seconds. It is the same for all members of an ensemble."""

    def __init__(
        self,
        process: Process,
        history: History,
        prefixes: Prefixes,
        horizon: np.ndarray | float,
        at_deadline: np.ndarray | bool = False,
    ) -> None:
        started = history.started_at[history.case_of_row[prefixes.rows]]
        times = np.concatenate([started, prefixes.at, prefixes.at + horizon])
        self._days, self._holidays = local_days(times, process).reshape(3, -1), holidays_of(process)
        now, then = WORKING_DAYS.elapsed(self._days[1:], self._holidays)
        self._calendar = np.column_stack(
            np.broadcast_arrays(horizon / DAY, then - now, weekday_of(self._days[2]), at_deadline)
        )

    def features(self, baseline: Baseline) -> np.ndarray:
        """Prefixes by `AHEAD`."""
        return np.column_stack([self._calendar, baseline.log_odds(self._days, self._holidays)])
