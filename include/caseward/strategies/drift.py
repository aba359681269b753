"""The latest window, without the cases from before a drift."""

import numpy as np

from caseward.process.spans import format_span
from caseward.process.update import Update
from caseward.strategies.protocol import Pool, Strategy, Wait


class Drift(Strategy):
    needs_drift = True
    among = "labelled cases in the window and after any drift"

    def looks_past_window(self, updates: int) -> bool:
        return False

    def choose(self, pool: Pool, update: Update) -> np.ndarray | Wait:
        window = pool.latest(update)
        # With no model yet, one that is partly out of date is better than none.
        if pool.drift_at is None or not len(pool.updates):
            return window
        if update.drift_wait and pool.times[-1] < pool.drift_at + update.drift_wait.total_seconds():
            return Wait(
                f"the labelled cases do not yet reach {format_span(update.drift_wait)} past the drift"
            )
        return window[pool.times[window] >= pool.drift_at]
