"""One strategy's model, as it is updated through a backtest."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from caseward.backtest.intervals import Interval
from caseward.cases.history import History
from caseward.days import time_of
from caseward.models.calibration import Calibration, uncalibrated
from caseward.models.cohort import Cohort
from caseward.models.features.feature import Feature
from caseward.models.fit import Fit, NothingToLearn, fit_cases
from caseward.models.model import Member, Model, successor
from caseward.models.strategies import Pool, Wait, strategy_named
from caseward.monitoring.change_points import find_change_points
from caseward.process import Process

HOLD_OUT_EVERY = 4


class FitCache:
    """What the strategies of one backtest share in an interval: fits and held-out cohorts."""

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
        """At events, as a backtest predicts. Moments between them are riskier, and skew a calibration."""
        if (key := cases.tobytes()) not in self._cohorts:
            self._cohorts[key] = Cohort(self.process, self.history, cases, events_only=True)
        return self._cohorts[key]


@dataclass
class Track:
    process: Process
    model: Model | None = None
    updates: list[Interval] = field(default_factory=list)
    """The intervals at whose start the model was updated."""
    fits: list[Fit] = field(default_factory=list)

    def update(self, interval: Interval, fit_cache: FitCache) -> None:
        """Leaves the model as it is where the strategy waits."""
        strategy = strategy_named(self.process.update.strategy)
        drift_at = _latest_drift(fit_cache.history, interval) if strategy.needs_drift and self.model else None
        pool = Pool(interval.ends, [earlier.start for earlier in self.updates], drift_at)
        chosen = strategy.select(pool, self.process.update)
        if isinstance(chosen, Wait):
            return
        cases = interval.ended[chosen]
        try:
            fit = fit_cache.fit(cases)
        except NothingToLearn:
            if self.model is None:
                raise
            return
        if self.model is None:
            self.model = Model((Member(fit),), _first_calibration(cases, fit_cache))
        else:
            # As in production, the calibration comes from a model that has not seen the newest cases.
            unseen = fit_cache.cohort(interval.ended[len(self.updates[-1].ended) :])
            following = successor(self.process, self.model, fit, unseen)
            self.model = replace(following, calibration=self.model.calibrated_on(unseen).calibration)
        self.updates.append(interval)
        self.fits.append(fit)


def _first_calibration(cases: np.ndarray, fit_cache: FitCache) -> Calibration:
    # Not the newest cases: early in a log, those that end last are the slow ones.
    held_out = np.arange(len(cases)) % HOLD_OUT_EVERY == 0
    calibration = uncalibrated(fit_cache.process.model)
    try:
        return (
            Model((Member(fit_cache.fit(cases[~held_out])),), calibration)
            .calibrated_on(fit_cache.cohort(cases[held_out]))
            .calibration
        )
    except NothingToLearn:
        return calibration


def _latest_drift(history: History, interval: Interval) -> float | None:
    """As it could be seen at the update, in the cases that had ended."""
    found = find_change_points(replace(history.part(interval.ended), as_of=time_of(interval.start)))
    return found[-1].time.timestamp() if found else None
