"""One strategy's model, as it is updated through a backtest."""

from dataclasses import dataclass, field, replace

import numpy as np

from caseward.backtest.fit_cache import FitCache
from caseward.backtest.intervals import Interval
from caseward.models.calibration import Calibration, uncalibrated
from caseward.models.fit import Fit, NothingToLearn
from caseward.models.model import Member, Model, successor
from caseward.models.strategies import Pool, Wait, strategy_named
from caseward.process import Process

HOLD_OUT_EVERY = 4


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
        drift_at = fit_cache.latest_drift(interval) if strategy.needs_drift and self.model else None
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
            # As in production, the tuning comes from a model that has not seen the newest cases.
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
