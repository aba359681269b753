"""A history's cases in the order of their start, without those that its end may have cut short."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from caseward.cases.history import History
from caseward.monitoring.change_points.g_test import (
    SMALLEST_GAP,
    Proportions,
    critical_value,
    g_test,
)

BLOCKS = 10
SMALLEST_BLOCK = 100


@dataclass(frozen=True)
class Timeline:
    cases: np.ndarray
    started_at: np.ndarray
    durations: np.ndarray
    openings: np.ndarray
    """The code of each case's first activity."""

    @classmethod
    def of(cls, history: History) -> "Timeline":
        """Young cases are unfinished, or else there only because they were fast. Both look like change."""
        cases = np.argsort(history.started_at, kind="stable")
        started_at = history.started_at[cases]
        durations = history.times[history.last_row[cases]] - started_at
        old_enough = 0
        if len(cases):
            # Not the very last time, which one mistyped year would move.
            end = np.quantile(history.times, 0.999, method="higher")
            too_young = end - started_at < _time_needed(durations)
            old_enough = int(np.append(too_young, True).argmax())
        openings = history.codes("activity")[0][history.first_row[cases]]
        return cls(*(values[:old_enough] for values in (cases, started_at, durations, openings)))

    def __len__(self) -> int:
        return len(self.cases)

    @cached_property
    def warm_at(self) -> float:
        """Until this time, the way the log was cut out may set its cases apart.

        An export of the cases that ended since a date begins with the slow ones. An export of the
        events since a date is left-truncated: it begins with the later parts of older cases.
        """
        first_end = np.min(self.started_at + self.durations)
        usual_end, late_end = self.started_at[0] + np.quantile(self.durations, [0.5, 0.99])
        truncated = opens_differently(self.openings, self.started_at <= usual_end, self.openings.max() + 1)
        return max(first_end, late_end if truncated else usual_end)


def opens_differently(openings: np.ndarray, early: np.ndarray, activities: int) -> bool:
    """The sign of left truncation: the early cases have other first activities than the later ones."""
    counts = (np.bincount(openings[part], minlength=activities) for part in (early, ~early))
    first, later = (Proportions(hits, np.full(activities, hits.sum())) for hits in counts)
    return bool(g_test(first, later).max() > critical_value(activities))


def _time_needed(durations: np.ndarray) -> np.ndarray:
    """Per case, the time in which nearly all cases like it end.

    A young block understates its own durations, so the two blocks before it count as well.
    """
    blocks = np.array_split(durations, np.clip(len(durations) // SMALLEST_BLOCK, 1, BLOCKS))
    longest = [np.quantile(block, 1 - SMALLEST_GAP) for block in blocks]
    needed = [max(longest[max(at - 2, 0) : at + 1]) for at in range(len(blocks))]
    return np.repeat(needed, [len(block) for block in blocks])
