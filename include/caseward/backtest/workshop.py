"""What the strategies of one backtest share: fits, held-out cohorts and drifts."""

import time
from collections.abc import Callable

import numpy as np

from caseward.backtest.intervals import Interval
from caseward.cases.history import History, timestamps
from caseward.features.column import rows_between
from caseward.features.feature import Feature
from caseward.learning.cohort import Cohort
from caseward.learning.fit import Fit, fit_cases
from caseward.process import Process


class Workshop:
    def __init__(
        self, process: Process, history: History, keep: Callable[[Feature], bool] | None = None
    ) -> None:
        self.process, self.history, self._keep = process, history, keep
        self.cpu_seconds: dict[Fit, float] = {}
        self._fits: dict[bytes, Fit] = {}
        self._cohorts: dict[bytes, Cohort] = {}

    def begin_interval(self) -> None:
        self._fits.clear()
        self._cohorts.clear()

    def fit(self, cases: np.ndarray) -> Fit:
        if (key := cases.tobytes()) not in self._fits:
            began = time.process_time()
            self._fits[key] = fit = fit_cases(self.process, self.history, cases, self._keep)
            self.cpu_seconds[fit] = time.process_time() - began
        return self._fits[key]

    def cohort(self, cases: np.ndarray) -> Cohort:
        """At events, as a backtest predicts. Moments between them are riskier, and would skew the tuning."""
        if (key := cases.tobytes()) not in self._cohorts:
            self._cohorts[key] = Cohort(self.process, self.history, cases, events_only=True)
        return self._cohorts[key]

    def latest_drift(self, interval: Interval) -> float | None:
        """As it could be seen at the update, in the cases that had ended."""
        from caseward.monitoring.change_points import find_change_points

        cases = np.sort(interval.ended)
        rows = rows_between(self.history.first_row[cases], self.history.last_row[cases])
        events = self.history.events[["case", "activity", "time"]].take(rows).reset_index(drop=True)
        as_of = timestamps(np.array([interval.start]))[0].to_pydatetime()
        found = find_change_points(History(events, as_of, self.history.complete))
        return found[-1].time.timestamp() if found else None
