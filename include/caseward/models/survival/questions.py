"""The training rows: a moment in a case's life, a horizon, and whether the case outlasted it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from caseward.cases.history import History, Prefixes
from caseward.models.examples import FEW_PREFIXES, LONG_CASE
from caseward.models.features.column import rows_between
from caseward.process import Process
from caseward.targets.along_cases import at_age, is_over, phases
from caseward.targets.protocol import TimedIndicator

AT_EVENTS = 0.15
"""The share of the moments that lie at events. The daily run meets cases between them, a service at them."""
EVENLY_UP_TO = 0.95
SHARES = (0.02, 0.07, 0.15, 0.27, 0.4, 0.55, 0.7, 0.82, 0.91, 0.97, 1)
MINUTE = 60
DENSEST, MANY_CASES = 3, 3_000
"""Fewer cases than these give up to so many times the rows, which cost little and miss fewer moments."""


@dataclass(frozen=True)
class Questions:
    moments: Prefixes
    usual_horizons: tuple[float, ...]
    """In seconds: quantiles of the time that the cases had left, and one beyond them."""
    moment: np.ndarray
    """Per row, an index into `moments`."""
    horizon: np.ndarray
    at_deadline: np.ndarray
    going: np.ndarray
    density: float
    """How many times the usual rows there are."""

    def __len__(self) -> int:
        return len(self.going)

    @property
    def weights(self) -> np.ndarray:
        """The newest answers count five times as much as the oldest."""
        answered = self.moments.at[self.moment] + self.horizon
        weights = 0.2 + np.exp(4 * (answered - answered.max()) / max(np.ptp(answered), 1))
        return weights / weights.mean()


def questions_of(
    process: Process, history: History, cases: np.ndarray, indicator: TimedIndicator, dense: bool = False
) -> Questions:
    """Each moment is asked about a random horizon, and about its deadline if it has one.

    A row is kept if its horizon has passed, never because the case has ended: that would favour fast cases.
    """
    cases, random = np.unique(np.asarray(cases, int)), np.random.default_rng(0)
    usual_rows = max(process.model.prefixes_per_case * len(cases), FEW_PREFIXES)
    density = np.clip(MANY_CASES / max(len(cases), 1), 1, DENSEST if dense else 1)
    rows = min(int(density * usual_rows), process.model.max_prefixes)
    moments = _moments(history, cases, indicator, rows // 2, random)
    ends, case = indicator.ends(history), history.case_of_row[moments.rows]
    left, watched = ends.at[case] - moments.at, ends.known_until[case] - moments.at
    seen = np.maximum(np.minimum(left, watched), MINUTE)
    usual = np.quantile(seen if len(seen) else [MINUTE], SHARES)

    shares, horizons, beyond = (0, *SHARES), (0, *usual), 4 * float(usual[-1])
    drawn = np.interp(random.random(len(seen)) * np.interp(watched, horizons, shares), shares, horizons)
    second = np.interp(random.random(len(seen)) * np.interp(watched, horizons, shares), shares, horizons)
    going, asked = left > second, np.zeros(len(seen), bool)
    if indicator.task == "binary":
        labels, to_deadline = indicator.labels(history, moments), indicator.time_left(history, moments)
        asked = pd.notna(labels.value) & ~labels.certain & ~(to_deadline > watched)
        second = np.where(asked, np.nan_to_num(to_deadline, nan=beyond), second)
        going = np.where(asked, labels.value == 1, going)
    return Questions(
        moments,
        (*np.unique(usual).tolist(), beyond),
        np.tile(np.arange(len(seen)), 2),
        np.append(drawn, second),
        np.append(np.zeros(len(seen), bool), asked),
        np.append(left > drawn, going).astype(float),
        max(rows / usual_rows, 1),
    )


def _moments(
    history: History, cases: np.ndarray, indicator: TimedIndicator, wanted: int, random: np.random.Generator
) -> Prefixes:
    """At even steps of each case's life, as runs come upon it. The oldest cases get ever longer steps."""
    ends, started = indicator.ends(history), history.started_at[cases]
    decided_at = indicator.outcomes(history).decided_at
    # A case that ends in silence is still asked about, until the silence has shown it.
    until = np.minimum(np.fmax(ends.at, decided_at), ends.known_until)
    lives = np.maximum(until[cases] - started, 0)
    undecided = np.fmin(lives, np.fmin(ends.at, decided_at)[cases] - started)
    span = max(np.quantile(undecided, EVENLY_UP_TO), MINUTE) if len(cases) else MINUTE
    # Ages are measured in spans up to the first, and logarithmically from there.
    lengths = np.minimum(lives / span, 1) + np.log(np.maximum(lives / span, 1)) / 4
    step, phase = max(lengths.sum(), 1e-9) / ((1 - AT_EVENTS) * wanted), phases(history, cases)[:, 0]
    counts = np.ceil(lengths / step - phase).astype(int)
    places = (rows_between(np.zeros_like(counts), counts - 1) + np.repeat(phase, counts)) * step
    ages = span * np.where(places < 1, places, np.exp(4 * (places - 1)))
    between = at_age(history, np.repeat(cases, counts), ages)

    events = rows_between(history.first_row[cases], history.last_row[cases])
    events = events[history.times[events] < until[history.case_of_row[events]]]
    chance = np.minimum(LONG_CASE / (history.position[events] + 1), 1)
    events = events[random.random(len(events)) < chance * AT_EVENTS * wanted / max(chance.sum(), 1)]
    moments = Prefixes(np.append(between.rows, events), np.append(between.at, history.times[events]))
    moments = moments[np.lexsort((moments.at, moments.rows))]
    return moments[~is_over(history, moments)]
