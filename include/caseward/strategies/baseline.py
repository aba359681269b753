"""The first window, and never again."""

import numpy as np

from caseward.process.spans import format_span
from caseward.process.update import Update
from caseward.strategies.protocol import Pool, Strategy, Wait


class Baseline(Strategy):
    def looks_past_window(self, updates: int) -> bool:
        return not updates

    def choose(self, pool: Pool, update: Update) -> np.ndarray | Wait:
        if len(pool.updates):
            return Wait("the baseline strategy never retrains")
        if isinstance(update.window, int):
            if len(pool.times) < update.window:
                return Wait(f"the first window has {len(pool.times):,} of its {update.window:,} cases")
            return np.arange(update.window)
        end = pool.times[0] + update.window.total_seconds()
        if pool.times[-1] < end:
            return Wait(f"the labelled cases do not yet span the first window, {format_span(update.window)}")
        # A thin first window would never fill, so it stretches to the fewest cases allowed.
        inside = int(np.searchsorted(pool.times, end, "right"))
        return np.arange(len(pool.times))[: max(inside, update.min_cases)]
