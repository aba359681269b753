"""Which cases a retraining learns from (Márquez-Chamorro et al., 2022)."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from caseward import user_code
from caseward.process.spans import format_span
from caseward.process.update import Update


@dataclass(frozen=True)
class Pool:
    """The labelled cases that a retraining can choose from. Times are seconds since 1970."""

    times: np.ndarray
    """Ascending: each case's start or, under the paper's protocol, its end."""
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
    follows_the_present = True
    """Whether a model that can learn from the cases after the pool is given them."""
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


class Baseline(Strategy):
    """The first window, and never again."""

    follows_the_present = False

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


class Cumulative(Strategy):
    """Every case so far."""

    among = "labelled cases"

    def choose(self, pool: Pool, update: Update) -> np.ndarray:
        return np.arange(len(pool.times))


class NonCumulative(Strategy):
    """The latest window."""

    def looks_past_window(self, updates: int) -> bool:
        return False

    def choose(self, pool: Pool, update: Update) -> np.ndarray:
        return pool.latest(update)


class Ensemble(NonCumulative):
    """The latest window, while earlier models stay and vote."""

    keeps_earlier_models = True


class Sampling(Strategy):
    """A window's worth of cases drawn from all history, recent ones more often."""

    def choose(self, pool: Pool, update: Update) -> np.ndarray:
        age = len(pool.updates) - np.searchsorted(np.sort(pool.updates), pool.times)
        # The largest log weights plus Gumbel noise are a weighted draw without replacement.
        keys = np.random.default_rng(0).gumbel(size=len(age)) - age / update.decay
        return np.sort(np.argsort(-keys)[: len(pool.latest(update))])


class Drift(Strategy):
    """The latest window, without the cases from before a drift."""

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


# From the cheapest to run to the dearest.
STRATEGIES: dict[str, Strategy] = {
    "baseline": Baseline(),
    "non_cumulative": NonCumulative(),
    "sampling": Sampling(),
    "drift": Drift(),
    "ensemble": Ensemble(),
    "cumulative": Cumulative(),
}


def by_cost(names: Collection[str]) -> list[str]:
    """The team's own come last."""
    return [name for name in dict.fromkeys([*STRATEGIES, *names]) if name in names]


def strategy_named(name: str) -> Strategy:
    return STRATEGIES.get(name) or user_code.instance_of(Strategy, name)
