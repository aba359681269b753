"""An indicator over all the cases that started in one calendar period."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from statistics import NormalDist

import numpy as np
import pandas as pd

from caseward.cases.history import timestamps
from caseward.process.predict import Period

FREQUENCIES = {"week": "W-SUN", "month": "M", "quarter": "Q"}
Z_90 = 1.645
# One model predicts all open cases, so their errors do not cancel as independent ones would.
# The cases also share their weeks: a holiday or a backlog delays them all. This is their correlation.
SHARED_ERROR = 0.05
MOST_SKEWED = 1.5
"""The largest sigma. Past it, a log-normal's mean rests on a tail of which nothing is known."""


@dataclass(frozen=True)
class PeriodFigure:
    start: date
    """The period's first day. A week starts on Monday."""
    cases: int
    decided: int
    expected: float
    """The share of cases with a yes, or the mean of a number."""
    low: float
    high: float
    """With `low`, a 90% interval for the final figure of these cases."""


def mean_and_spread(predictions: pd.DataFrame, coverage: float) -> tuple[np.ndarray, np.ndarray]:
    """Of the log-normal with each `value` as its median, and `high` as the end of its interval.

    Durations are skewed, so a sum of medians would fall far short.
    """
    value, z = predictions["value"].to_numpy(float), NormalDist().inv_cdf((1 + coverage) / 2)
    high = np.fmax(predictions["high"].to_numpy(float), value)
    sigma = np.minimum(np.log((high + 1e-9) / (value + 1e-9)) / z, MOST_SKEWED)
    mean = value * np.exp(sigma**2 / 2)
    return mean, mean * np.sqrt(np.expm1(sigma**2))


def aggregate(
    started_at: np.ndarray,
    known: np.ndarray,
    predicted: np.ndarray,
    per: Period = "month",
    timezone: str = "UTC",
    spread: np.ndarray | None = None,
) -> list[PeriodFigure]:
    """From arrays over cases, oldest period first. `predicted` counts where `known` is NaN.

    Without `spread`, the values are outcomes and probabilities. With it they are durations, and
    it holds each prediction's standard deviation. A case with neither value is taken to be like
    the others of its period, and a period in which no case has one is left out.
    """
    local = timestamps(started_at).tz_convert(timezone).tz_localize(None)
    period_of_case, periods = local.to_period(FREQUENCIES[per]).factorize(sort=True)

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(period_of_case, np.nan_to_num(values), len(periods))

    decided = ~np.isnan(known)
    value = np.where(decided, known, predicted)
    deviation = np.where(decided, 0, np.sqrt(value * (1 - value)) if spread is None else spread)
    cases, valued = total(np.ones(len(value))), total(~np.isnan(value))
    margin = Z_90 * np.sqrt((1 - SHARED_ERROR) * total(deviation**2) + SHARED_ERROR * total(deviation) ** 2)
    summed, closed = total(value), total(decided)
    low, high = np.maximum(summed - margin, total(known)), summed + margin
    if spread is None:
        low, high = low / cases, (np.minimum(high, total(known) + valued - closed) + cases - valued) / cases
    else:
        low, high = low / np.maximum(valued, 1), high / np.maximum(valued, 1)
    return [
        PeriodFigure(
            periods[at].start_time.date(),
            int(cases[at]),
            int(closed[at]),
            float(summed[at] / valued[at]),
            float(low[at]),
            float(high[at]),
        )
        for at in np.flatnonzero(valued)
    ]


def absolute_error(forecast: PeriodFigure, final: Sequence[PeriodFigure]) -> float | None:
    """None unless the forecast predicted something, and its period's cases are all decided in `final`."""
    truth = {figure.start: figure.expected for figure in final if figure.decided == figure.cases}
    counts = forecast.start in truth and forecast.decided < forecast.cases
    return abs(forecast.expected - truth[forecast.start]) if counts else None
