"""The latest window."""

import numpy as np

from caseward.process.update import Update
from caseward.strategies.protocol import Pool, Strategy


class NonCumulative(Strategy):
    def looks_past_window(self, updates: int) -> bool:
        return False

    def choose(self, pool: Pool, update: Update) -> np.ndarray:
        return pool.latest(update)
