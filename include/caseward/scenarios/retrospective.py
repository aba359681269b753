"""Looking back over a log: when a model would have lost accuracy, and what moved at the time."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from caseward.cases.cohorts import estimate_horizon, mature
from caseward.cases.history import History
from caseward.errors import UserError
from caseward.models.cohort import Cohort
from caseward.models.fit import fit_cases
from caseward.models.gate import LOSS_NAMES
from caseward.models.metrics import losses
from caseward.models.model import Member, Model
from caseward.monitoring.drift.features import monitored_columns
from caseward.monitoring.drift.monitor import AGES
from caseward.monitoring.observations import PREDICTION, Observations
from caseward.monitoring.situation import LATEST_CASES
from caseward.process import Process
from caseward.scenarios.drafting import draft
from caseward.scenarios.terms import Terms
from caseward.targets import indicator_for

FEWEST_IN_A_PERIOD, MOST_IN_A_PERIOD, PERIODS = 100, 1_000, 20
TRAINED_ON, JUDGED_ON = 3, 1
"""In periods. A drop that lasts as long as both is the new normal, and a new model learns it."""
CLEAR, SMALLEST_RISE = 3.0, 0.1
MOST_ACTIVITIES = 30


@dataclass(frozen=True)
class Drop:
    since: datetime
    until: datetime
    cases: int
    measure: str
    before: float
    after: float
    scenario: str | None
    """A draft as YAML. None if no feature moved with it."""


class Past:
    """A log's cases that are old enough for their outcomes to be known, the oldest first."""

    def __init__(self, process: Process, history: History) -> None:
        indicator, now = indicator_for(process), history.as_of.timestamp()
        started, decided = history.started_at, indicator.outcomes(history).decided_at
        fixed = indicator.horizon
        horizon = fixed.total_seconds() if fixed else estimate_horizon(started, decided, now)
        if horizon is None or not (ready := np.flatnonzero(mature(started, decided, now, horizon))).size:
            raise UserError(f"{process.name}: too few cases have an outcome yet; give a longer log")
        self.process, self.history, self.age = process, history, AGES[-1] * horizon
        self.cases = ready[np.argsort(started[ready], kind="stable")]

    def table(self, cases: np.ndarray, terms: Terms) -> pd.DataFrame:
        """The latest of these cases in the experts' terms, without a prediction."""
        columns = monitored_columns(self.process, self.process.features, terms.columns)
        common = self.history.events["activity"].value_counts().index[:MOST_ACTIVITIES]
        activities = {name.strip().casefold(): name for name in (*terms.activities, *common)}.values()
        seen = Observations(self.process, self.history, cases[-LATEST_CASES:], self.age)
        return seen.table(columns, activities).drop(columns=PREDICTION)

    def drops(self) -> Iterator[Drop]:
        """A model is trained on a few periods and judged on the next, then followed through the others."""
        size = int(np.clip(len(self.cases) // PERIODS, FEWEST_IN_A_PERIOD, MOST_IN_A_PERIOD))
        learning = (TRAINED_ON + JUDGED_ON) * size
        if len(self.cases) < learning + size:
            raise UserError(
                f"{self.process.name}: looking back takes {learning + size:,} cases with an outcome, "
                f"and there are {len(self.cases):,}; give a longer log"
            )
        first = 0
        while first + learning + size <= len(self.cases):
            fit = fit_cases(self.process, self.history, self.cases[first : first + TRAINED_ON * size])
            walk = _Walk(self, Model((Member(fit),)), first + TRAINED_ON * size, size)
            for start, stop in walk.bad_stretches(learning):
                yield self._drop(walk, self.cases[first : first + learning], start, stop)
            first = walk.next_start

    def _drop(self, walk: "_Walk", usual: np.ndarray, start: int, stop: int) -> Drop:
        during, terms = self.cases[start:stop], Terms.of(())
        since, until = (datetime.fromtimestamp(at, UTC) for at in self.history.started_at[during[[0, -1]]])
        tables = terms.narrowed(self.table(usual, terms), self.table(during, terms))
        figures = walk.usual, float(np.nanmean(walk.loss[start:stop]))
        scenario = draft(f"drop_{since:%Y_%m_%d}", *tables)
        return Drop(since, until, len(during), LOSS_NAMES[walk.model.task], *figures, scenario)


class _Walk:
    """One model's loss on each case, by its place in the past, from `judged_from` on."""

    def __init__(self, past: Past, model: Model, judged_from: int, size: int) -> None:
        self.past, self.model, self.size = past, model, size
        self.loss = np.full(len(past.cases), np.nan)
        self.good = self._score(judged_from, judged_from + JUDGED_ON * size)
        self.at, self.next_start = judged_from + JUDGED_ON * size, len(past.cases)

    @property
    def usual(self) -> float:
        return float(self.good.mean())

    def bad_stretches(self, longest: int) -> Iterator[tuple[int, int]]:
        start, end = None, len(self.loss)
        for at in range(self.at, end, self.size):
            period = self._score(at, at + self.size)
            if self._is_worse(period, CLEAR if start is None else CLEAR / 2):
                start = at if start is None else start
                if at + self.size - start >= longest:
                    yield self._trimmed(start, at + self.size)
                    self.next_start = start
                    return
            elif start is None:
                self.good = np.append(self.good, period)
            else:
                yield self._trimmed(start, at)
                start = None
        if start is not None:
            yield self._trimmed(start, end)

    def _score(self, start: int, stop: int) -> np.ndarray:
        cases = self.past.cases[start:stop]
        cohort = Cohort(self.past.process, self.past.history, cases)
        if cohort.cases:
            each = pd.Series(losses(self.model.task, cohort.truth, self.model.answer(cohort)))
            self.loss[start:stop] = each.groupby(cohort.case).mean().reindex(cases)
        return self.loss[start:stop][~np.isnan(self.loss[start:stop])]

    def _is_worse(self, period: np.ndarray, errors: float) -> bool:
        if min(len(period), len(self.good)) < 2:
            return False
        error = np.sqrt(period.var(ddof=1) / len(period) + self.good.var(ddof=1) / len(self.good))
        return bool(period.mean() - self.usual > max(errors * error, SMALLEST_RISE * self.usual))

    def _trimmed(self, start: int, stop: int) -> tuple[int, int]:
        """An event keeps to no period: this is the run of cases whose loss is nearest the worse level."""
        middle = (self.usual + np.nanmean(self.loss[start:stop])) / 2
        first = start - self.size
        sums = np.append(0, np.nancumsum(self.loss[first : stop + self.size] - middle))
        last = int(np.argmax(sums - np.minimum.accumulate(sums)))
        return first + int(np.argmin(sums[:last])), first + last
