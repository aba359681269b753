"""The latest window."""

import numpy as np

from caseward.process.update import Update
from caseward.strategies.protocol import Pool, Strategy


class NonCumulative(Strategy):
    def choose(self, pool: Pool, update: Update) -> np.ndarray:
        return pool.latest(update)
