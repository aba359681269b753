"""The latest cohorts' sums, and what the versions that served them had shown at deployment."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from caseward.cases.history import History
from caseward.days import DAY, LONGEST_WINDOW, window_widths
from caseward.monitoring.accuracy import EVERYONE
from caseward.monitoring.accuracy.sums import SHAPE, Figure, named, subgroups
from caseward.process import Process
from caseward.targets.protocol import Task

KEPT_DAYS = 2 * LONGEST_WINDOW
SHOWN_FROM = 100
"""A day's figure is over the fewest whole weeks that have this many cases, if any have."""


@dataclass(frozen=True)
class Trial:
    """A version's sums on the cohort that was held out, by subgroup."""

    version: int
    live_from: int
    sums: dict[str, np.ndarray]


@dataclass(frozen=True)
class Record:
    task: Task
    next_day: int
    cohorts: dict[str, np.ndarray]
    """By subgroup, the sums for the cases of each day up to `next_day`. All have the same days."""
    trials: list[Trial]
    """One per deployment, the oldest first."""
    estimate_today: float | None = None

    def daily(self, subgroup: str) -> np.recarray:
        return named(self.cohorts[subgroup])

    def since(self, day: int) -> "Record":
        kept = max(self.next_day - day, 0)
        cohorts = {name: days[max(len(days) - kept, 0) :] for name, days in self.cohorts.items()}
        return replace(self, cohorts=cohorts)

    def figures(self, subgroup: str = EVERYONE, day: int | None = None) -> dict[str, Any] | None:
        """The score for the cases that began in the weeks up to a day, and what had been expected of them."""
        days = self.cohorts[subgroup]
        daily = named(days if day is None else days[: len(days) - (self.next_day - 1 - day)])
        widths = window_widths(daily.score.cases) or [len(daily)]
        width = next((each for each in widths if daily.score.cases[-each:].sum() >= SHOWN_FROM), widths[-1])
        if (score := Figure.of(daily.score[-width:])) is None:
            return None
        (low, high), expected = score.interval(self.task), Figure.of(daily.estimate[-width:])
        return {
            "cases": score.cases,
            "measured": score.value,
            "low": low,
            "high": high,
            "estimated": expected and expected.value,
        }


def by_day(process: Process, history: History, sums: np.ndarray, days: range) -> dict[str, np.ndarray]:
    """From sums per case of the history, to sums per subgroup and day."""
    place = (history.started_at // DAY).astype(int) - days.start
    cohorts = {}
    for name, inside in subgroups(process, history).items():
        inside = inside & (place >= 0) & (place < len(days))
        cohorts[name] = np.zeros((len(days), *SHAPE))
        np.add.at(cohorts[name], place[inside], sums[inside])
    return cohorts
