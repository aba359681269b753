"""The survival of a case of which only the age is known. A model learns how cases differ from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logit

from caseward.cases.history import History
from caseward.models.survival.calendar import EVERY_DAY, Rhythm, holidays_of, local_days
from caseward.process import Process
from caseward.targets.protocol import Ends

KNOTS = 200
SUREST = 0.002


@dataclass(frozen=True)
class Baseline:
    rhythm: Rhythm
    ages: list[float]
    """In the rhythm's days."""
    hazards: list[float]
    """The cumulative hazard at each age."""

    @classmethod
    def of(cls, process: Process, history: History, cases: np.ndarray, ends: Ends, rests: bool) -> "Baseline":
        """The Nelson-Aalen estimate, which counts an open case for as long as it has been watched.

        With `rests`, its clock runs slower on the days and hours on which few cases end.
        """
        ended = ends.at[cases] <= ends.known_until[cases]
        started = history.started_at[cases]
        last = np.maximum(np.minimum(ends.at, ends.known_until)[cases], started)
        began, last = local_days(started, process), local_days(last, process)
        rhythm, holidays = Rhythm.of(last[ended]) if rests else EVERY_DAY, holidays_of(process)
        ages = np.maximum(rhythm.elapsed(last, holidays) - rhythm.elapsed(began, holidays), 0)
        order = np.lexsort((~ended, ages))
        hazards = np.cumsum(ended[order] / np.arange(len(ages) + 1, 1, -1))
        # The few oldest cases carry the whole tail, so the knots lie closer there.
        knots = np.unique(len(ages) - 1 - (np.linspace(0, 1, KNOTS) ** 2 * (len(ages) - 1)).astype(int))
        return cls(rhythm, [0, *(ages[order][knots] + 1e-6).tolist()], [0, *hazards[knots].tolist()])

    def log_odds(self, days: np.ndarray, holidays: np.ndarray) -> np.ndarray:
        """That a case which is going now still is later. `days` has the local start, now and later."""
        elapsed = self.rhythm.elapsed(days, holidays)
        first, second = self._hazard(elapsed[1:] - elapsed[0])
        going = np.exp(first - second)
        return logit(np.clip(going, SUREST, 1 - SUREST))

    def _hazard(self, ages: np.ndarray) -> np.ndarray:
        """Past the oldest case seen, the tail is Pareto's, with the slope that the oldest cases showed."""
        known_ages, hazards, oldest, slope = self._curve
        return np.interp(ages, known_ages, hazards) + slope * np.log(np.maximum(ages / oldest, 1))

    @cached_property
    def _curve(self) -> tuple[np.ndarray, np.ndarray, float, float]:
        ages, hazards, oldest = np.array(self.ages), np.array(self.hazards), max(self.ages[-1], 1e-3)
        return ages, hazards, oldest, max(hazards[-1] - np.interp(oldest / np.e, ages, hazards), 1)
