"""What the strategies of one backtest share: fits, held-out cohorts and drifts."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from caseward.backtest.intervals import Interval
from caseward.cases.history import History
from caseward.days import time_of
from caseward.models.cohort import Cohort
from caseward.models.features.feature import Feature
from caseward.models.fit import Fit, fit_cases
from caseward.process import Process


class FitCache:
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

        found = find_change_points(replace(self.history.part(interval.ended), as_of=time_of(interval.start)))
        return found[-1].time.timestamp() if found else None
