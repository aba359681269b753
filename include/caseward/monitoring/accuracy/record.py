"""The latest cohorts' sums, and what the versions that served them had shown at deployment."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from caseward.cases.history import History
from caseward.days import DAY, LONGEST_WINDOW, window_widths
from caseward.models.metrics import lift
from caseward.monitoring.accuracy import EVERYONE
from caseward.monitoring.accuracy.sums import SHAPE, Figure, interval, named, subgroups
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
    baseline: float | None = None
    """The baseline's score on that cohort."""


@dataclass(frozen=True)
class Record:
    task: Task
    next_day: int
    cohorts: dict[str, np.ndarray]
    """By subgroup, the sums for the cases of each day up to `next_day`. All have the same days."""
    trials: list[Trial]
    """One per deployment, the oldest first."""
    estimate_today: float | None = None
    horizon_days: int = 0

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
        (low, high), expected = interval(self.task, daily.score[-width:]), Figure.of(daily.estimate[-width:])
        return {
            "cases": score.cases,
            "measured": score.value,
            "low": low,
            "high": high,
            "estimated": expected and expected.value,
            "context": self._context(
                daily[-width:].view(np.recarray), score.value, self.next_day if day is None else day + 1
            ),
        }

    def _context(self, daily: np.recarray, score: float, stop: int) -> dict[str, Any]:
        """The `versions` that served these days' cases and, if known, `baseline`, `lift` and `saved`."""
        until = [*(each.live_from for each in self.trials[1:]), np.inf]
        served = [
            trial
            for trial, last in zip(self.trials, until, strict=False)
            if trial.live_from <= stop + self.horizon_days and last >= stop - len(daily)
        ]
        context: dict[str, Any] = {"versions": sorted({each.version for each in served})}
        plain, plain_loss, loss = map(Figure.of, (daily.baseline_score, daily.baseline_loss, daily.loss))
        baseline = plain.value if plain else served[-1].baseline if served else None
        if baseline is None or loss is None:
            return context
        yes = baseline / (2 - baseline) if self.task == "binary" else 0  # From the F1 of always saying yes.
        constant = {"binary": yes * (1 - yes), "regression": baseline, "multiclass": 1 - baseline}[self.task]
        ours = score if self.task == "regression" else loss.value
        theirs = plain_loss.value if plain_loss and self.task == "binary" else constant
        saved = 1 - ours / theirs if theirs else None
        return context | {"baseline": baseline, "lift": lift(self.task, score, baseline), "saved": saved}


def by_day(process: Process, history: History, sums: np.ndarray, days: range) -> dict[str, np.ndarray]:
    """From sums per case of the history, to sums per subgroup and day."""
    place = (history.started_at // DAY).astype(int) - days.start
    cohorts = {}
    for name, inside in subgroups(process, history).items():
        inside = inside & (place >= 0) & (place < len(days))
        cohorts[name] = np.zeros((len(days), *SHAPE))
        np.add.at(cohorts[name], place[inside], sums[inside])
    return cohorts
