"""What every strategy provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from caseward.process.update import Update


@dataclass(frozen=True)
class Pool:
    """The labelled cases that a retraining can choose from. Times are seconds since 1970."""

    times: np.ndarray
    """Ascending: each case's end in a backtest, its start in production."""
    updates: Sequence[float] | np.ndarray = ()
    """The newest such time at each earlier update."""
    drift_at: float | None = None
    """The latest drift."""

    def latest(self, update: Update) -> np.ndarray:
        """The cases of the window that ends with the newest one."""
        if isinstance(update.window, int):
            first = max(len(self.times) - update.window, 0)
        else:
            first = int(np.searchsorted(self.times, self.times[-1] - update.window.total_seconds()))
        return np.arange(first, len(self.times))


@dataclass(frozen=True)
class Wait:
    reason: str


class Strategy(ABC):
    keeps_earlier_models = False
    needs_drift = False
    among = "labelled cases in the window"
    """What it chooses from, in the words of a `Wait`."""

    def looks_past_window(self, updates: int) -> bool:
        """Whether, after so many updates, it needs cases from before the latest window in its pool."""
        return True

    @abstractmethod
    def choose(self, pool: Pool, update: Update) -> np.ndarray | Wait:
        """Ascending indexes into a pool that is not empty."""

    def select(self, pool: Pool, update: Update) -> np.ndarray | Wait:
        """The cases to train on, as ascending indexes into the pool, or why there are none yet."""
        chosen = self.choose(pool, update) if len(pool.times) else np.empty(0, int)
        if isinstance(chosen, Wait):
            return chosen
        fewest = min(update.min_cases, update.window) if isinstance(update.window, int) else update.min_cases
        if len(chosen) < fewest:
            return Wait(f"too few {self.among}: {len(chosen):,} of the {fewest:,} needed")
        if len(chosen) > update.max_cases:
            return np.sort(np.random.default_rng(0).choice(chosen, update.max_cases, replace=False))
        return chosen
