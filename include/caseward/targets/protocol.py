"""What every indicator provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

import numpy as np

from caseward.cases.history import History, Prefixes

Task = Literal["binary", "regression", "multiclass"]


@dataclass(frozen=True)
class Outcomes:
    """Per case, as of the history's time."""

    decided_at: np.ndarray
    """When the labels of all its prefixes became known; NaN while they are not."""
    value: np.ndarray
    """1 or 0 for a decided yes/no indicator, else NaN."""


@dataclass(frozen=True)
class Labels:
    """Per prefix, as of the history's time."""

    value: np.ndarray
    """What came true: 1 or 0, a number, or a name (an object array). NaN or None while unknown."""
    certain: np.ndarray
    """Whether the value was already certain at the prefix's own time, so needed no model."""


@dataclass(frozen=True)
class Ends:
    """Per case, as of the history's time."""

    at: np.ndarray
    """When its clock stopped; infinite while it runs."""
    known_until: np.ndarray
    """The time up to which an end would have been seen: that of the censoring."""


class Indicator(ABC):
    task: Task = "binary"
    horizon: timedelta | None = None
    """The age by which every case is decided, where the definition fixes one."""
    columns: frozenset[str] = frozenset()
    """The attributes that it reads, by their names in the event frame."""
    hidden: frozenset[str] = frozenset()
    """Those of them that define the outcome, and so are never features."""

    awaited_values: Mapping[str, tuple[str, ...]] = {}
    """By attribute, the values that it looks for."""

    @abstractmethod
    def describe(self) -> str:
        """What is predicted, as a phrase: 'takes more than 5d'."""

    @abstractmethod
    def outcomes(self, history: History) -> Outcomes: ...

    @abstractmethod
    def labels(self, history: History, prefixes: Prefixes) -> Labels: ...

    def snapshots(self, history: History, cases: np.ndarray) -> Prefixes:
        """Moments between these cases' events to learn from, where risk moves with the clock."""
        return history.at_events(np.empty(0, int))

    def features(self, history: History, prefixes: Prefixes) -> dict[str, np.ndarray]:
        """What the definition itself knows at each prefix, such as the time left to a deadline."""
        return {}


class TimedIndicator(Indicator):
    """One that asks about the time to an event."""

    @abstractmethod
    def ends(self, history: History) -> Ends: ...

    def deadlines(self, history: History, prefixes: Prefixes) -> np.ndarray:
        """As each stood at its prefix. NaN without one, and while the clock is paused."""
        return np.full(len(prefixes), np.nan)

    def time_left(self, history: History, prefixes: Prefixes) -> np.ndarray:
        """The seconds to the deadline, if the clock runs from now on. NaN without one."""
        return self.deadlines(history, prefixes) - prefixes.at
