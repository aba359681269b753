"""The cases of some days, beside those of the time just before.

The earlier cases began whole weeks earlier, and are seen as they stood that much earlier. So both
groups have the same weekdays and the same ages.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd

from caseward.cases.history import History
from caseward.days import DAY, LONGEST_WINDOW, WEEK, within
from caseward.monitoring.drift.waits import Waits, untruncated
from caseward.monitoring.observations import WAIT, Observations
from caseward.process import Process

EARLIER_PERIODS, FEWEST_PERIODS, FEWEST_RECENT = 8, 2, 10


def stride_of(days: range) -> int:
    return WEEK * ceil(len(days) / WEEK)


def earlier_days(days: range, unusual: Iterable[Sequence[int]] = ()) -> np.ndarray:
    """The same days in each of the periods before, but for those in the `unusual` ranges."""
    stride = stride_of(days)
    periods = max(min(EARLIER_PERIODS, LONGEST_WINDOW // stride), 1)
    found = np.add.outer(-stride * np.arange(periods, 0, -1), days).ravel()
    return found[~within(found, unusual)]


class Excess(NamedTuple):
    size: float
    z: float


@dataclass
class Periods:
    process: Process
    history: History
    earlier: np.ndarray
    recent: np.ndarray
    days: range
    """Those on which the recent cases began."""
    seen_until: float
    oldest: float
    """No case is seen past this age, when most of them are over."""

    @cached_property
    def is_recent(self) -> np.ndarray:
        return np.repeat([False, True], [len(self.earlier), len(self.recent)])

    @cached_property
    def periods_back(self) -> np.ndarray:
        began = self.history.started_at[np.append(self.earlier, self.recent)] // DAY
        return np.ceil((self.days.start - began) / stride_of(self.days)).astype(int).clip(0)

    @cached_property
    def seen(self) -> Observations:
        cases = np.append(self.earlier, self.recent)
        ages = (
            self.seen_until - self.history.started_at[cases] - self.periods_back * stride_of(self.days) * DAY
        )
        return Observations(self.process, self.history, cases, ages.clip(0, self.oldest))

    def tables(
        self, columns: dict[str, bool], activities: Sequence[str]
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The earlier and the recent cases. A wait is as long as it would be if every case had had time."""
        table, cases = self.seen.table(columns, activities), self.seen.cases
        now = Observations(
            self.process, self.history, cases, self.seen_until - self.history.started_at[cases]
        )
        for activity in activities:
            waits = now.wait(activity), now.longest_wait(activity)
            before, after = (
                Waits(*(each[rows] for each in waits)) for rows in (~self.is_recent, self.is_recent)
            )
            table[WAIT + activity] = np.concatenate(untruncated(before, after))
        return table[~self.is_recent], table[self.is_recent]

    def excess(self, scores: np.ndarray) -> Excess:
        """Of the recent cases' mean score. It must stand out from the swings between the earlier periods."""
        known = ~np.isnan(scores)
        counts = np.bincount(self.periods_back[known])[1:]
        sums = np.bincount(self.periods_back[known], scores[known])[1:]
        means, counts = sums[counts > 0] / counts[counts > 0], counts[counts > 0]
        recent = scores[self.is_recent & known]
        if len(recent) < FEWEST_RECENT or len(means) < FEWEST_PERIODS:
            return Excess(0, 0)
        size, variance = recent.mean() - np.average(means, weights=counts), np.nanvar(scores)
        swings = max(means.var(ddof=1) - (variance / counts).mean(), 0)
        noise = variance * (1 / len(recent) + 1 / counts.sum()) + swings * (1 + 1 / len(means))
        return Excess(float(size), float(size / np.sqrt(noise)) if noise else 0)
