"""One strategy's model, as it is updated through a backtest."""

from dataclasses import dataclass, field, replace

import numpy as np

from caseward.backtest.intervals import Interval
from caseward.backtest.workshop import Workshop
from caseward.learning.fit import Fit, NothingToLearn
from caseward.learning.model import Member, Model, successor
from caseward.learning.tuning import Tuning, untuned
from caseward.process import Process
from caseward.strategies import Pool, Wait, strategy_named

HOLD_OUT_EVERY = 4


@dataclass
class Track:
    process: Process
    model: Model | None = None
    updates: list[Interval] = field(default_factory=list)
    """The intervals at whose start the model was updated."""
    fits: list[Fit] = field(default_factory=list)

    def update(self, interval: Interval, shop: Workshop) -> None:
        """Leaves the model as it is where the strategy waits."""
        strategy = strategy_named(self.process.update.strategy)
        drift_at = shop.latest_drift(interval) if strategy.needs_drift and self.model else None
        pool = Pool(interval.ends, [earlier.start for earlier in self.updates], drift_at)
        chosen = strategy.select(pool, self.process.update)
        if isinstance(chosen, Wait):
            return
        cases = interval.ended[chosen]
        try:
            fit = shop.fit(cases)
        except NothingToLearn:
            if self.model is None:
                raise
            return
        if self.model is None:
            self.model = Model((Member(fit),), _first_tuning(cases, shop))
        else:
            # As in production, the tuning comes from a model that has not seen the newest cases.
            unseen = shop.cohort(interval.ended[len(self.updates[-1].ended) :])
            following = successor(self.process, self.model, fit, unseen)
            self.model = replace(following, tuning=self.model.tuned_on(unseen).tuning)
        self.updates.append(interval)
        self.fits.append(fit)


def _first_tuning(cases: np.ndarray, shop: Workshop) -> Tuning:
    # Not the newest cases: early in a log, those that end last are the slow ones.
    held_out = np.arange(len(cases)) % HOLD_OUT_EVERY == 0
    tuning = untuned(shop.process.model)
    try:
        return (
            Model((Member(shop.fit(cases[~held_out])),), tuning).tuned_on(shop.cohort(cases[held_out])).tuning
        )
    except NothingToLearn:
        return tuning
