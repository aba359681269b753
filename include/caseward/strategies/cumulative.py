"""Every case so far."""

import numpy as np

from caseward.process.update import Update
from caseward.strategies.protocol import Pool, Strategy


class Cumulative(Strategy):
    among = "labelled cases"

    def choose(self, pool: Pool, update: Update) -> np.ndarray:
        return np.arange(len(pool.times))
