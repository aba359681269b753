"""What the yes/no indicators share: from where each event leaves its case, to outcomes and labels."""

from abc import abstractmethod
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from caseward.cases.history import History, Prefixes
from caseward.targets.along_cases import first_value, is_over
from caseward.targets.protocol import Indicator, Labels, Outcomes


@dataclass(frozen=True)
class Standing:
    """Per row, from that event and the ones before it alone."""

    value: np.ndarray
    """The outcome, if the case ends here."""
    settled_at: np.ndarray
    """Since when no later event can change it; NaN while one can."""
    yes_after: np.ndarray
    """The time after which the outcome is yes, if no event comes first; infinite for never."""

    @classmethod
    def by_events(cls, history: History, value: np.ndarray, settled: np.ndarray) -> "Standing":
        """For an outcome that the passing of time does not change."""
        settled_at = first_value(history, np.where(settled, history.times, np.nan))
        return cls(value, settled_at, np.full(len(value), np.inf))


class BinaryIndicator(Indicator):
    def __init__(self) -> None:
        self._standings: WeakKeyDictionary[History, Standing] = WeakKeyDictionary()

    @abstractmethod
    def _follow(self, history: History) -> Standing: ...

    def _standing(self, history: History) -> Standing:
        if history not in self._standings:
            self._standings[history] = self._follow(history)
        return self._standings[history]

    def outcomes(self, history: History) -> Outcomes:
        standing, last = self._standing(history), history.last_row
        ran_out = standing.yes_after[last] < np.fmin(history.completed_at, history.known_until)
        settled_at = np.where(ran_out, standing.yes_after[last], standing.settled_at[last])
        decided_at = np.fmin(settled_at, history.completed_at)
        return Outcomes(decided_at, np.where(np.isnan(decided_at), np.nan, standing.value[last] | ran_out))

    def labels(self, history: History, prefixes: Prefixes) -> Labels:
        standing, rows = self._standing(history), prefixes.rows
        ran_out = standing.yes_after[rows] < history.known_at(prefixes)
        over = is_over(history, prefixes)
        outcome = self.outcomes(history).value[history.case_of_row[rows]]
        # A case that was reopened keeps, for the time it was complete, the outcome it had then.
        value = np.where(over, standing.value[rows] | ran_out, outcome)
        return Labels(value, certain=over | ran_out | ~np.isnan(standing.settled_at[rows]))
