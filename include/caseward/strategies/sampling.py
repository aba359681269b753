"""A window's worth of cases drawn from all history, recent ones more often."""

import numpy as np

from caseward.process.update import Update
from caseward.strategies.protocol import Pool, Strategy


class Sampling(Strategy):
    def choose(self, pool: Pool, update: Update) -> np.ndarray:
        age = len(pool.updates) - np.searchsorted(np.sort(pool.updates), pool.times)
        # The largest log weights plus Gumbel noise are a weighted draw without replacement.
        keys = np.random.default_rng(0).gumbel(size=len(age)) - age / update.decay
        return np.sort(np.argsort(-keys)[: len(pool.latest(update))])
