"""Finds the periods in which a daily series breaks with its own past, by Page's CUSUM (1954).

Each day gives a log likelihood ratio of "broken" against "as usual". Usual is the twelve weeks
before, and the ratio is divided by their overdispersion, so that a restless log needs more evidence.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

REFERENCE_DAYS, FEWEST_DAYS = 84, 10
LAG = 3
"""The latest days stay out of the reference, as they may be broken already."""
LIMIT = 20.0
BUSY_DAY = 1.2

Usual = Callable[[np.ndarray], np.ndarray]
"""From an array over days to its sum over each day's reference."""


@dataclass(frozen=True)
class Collapse:
    """A count that falls to a small part of what its trials should give. Arrays are days by groups."""

    hits: np.ndarray
    trials: np.ndarray
    falls_to: float
    usual_from: float = 0.0
    """A group counts only if this share of its trials are usually hits."""
    per_day_too: bool = False
    """Many more trials than usual raise no expectation: they may be of a new kind."""

    def counts(self, usual: Usual) -> tuple[np.ndarray, np.ndarray]:
        """Per day, the hits that were seen and those that were expected."""
        rates = usual(self.hits) / np.maximum(usual(self.trials), 1)
        counted = (rates > 0) & (rates >= self.usual_from)
        expected = self.trials * rates
        if self.per_day_too:
            expected = np.minimum(
                expected, BUSY_DAY * usual(self.hits) / np.maximum(usual(1.0 * (self.trials > 0)), 1)
            )
        return (self.hits * counted).sum(axis=1), (expected * counted).sum(axis=1)

    def evidence(self, usual: Usual, around: Usual) -> np.ndarray:
        seen, expected = self.counts(usual)
        fitted = self.counts(around)
        # Only a surplus counts. A shortfall may be the start of the very break that is sought.
        overdispersion = (
            2 * usual(np.square(np.maximum(fitted[0] - fitted[1], 0))) / np.maximum(usual(fitted[1]), 1)
        )
        poisson = seen * np.log(self.falls_to) + expected * (1 - self.falls_to)
        return poisson / np.maximum(overdispersion, 1)


@dataclass(frozen=True)
class Shift:
    """A mean that moves by `by`. Arrays are over days."""

    values: np.ndarray
    sums: np.ndarray
    squares: np.ndarray
    by: float

    def excess(self, usual: Usual) -> np.ndarray:
        return self.sums - self.values * usual(self.sums) / np.maximum(usual(self.values), 1)

    def evidence(self, usual: Usual, around: Usual) -> np.ndarray:
        known = np.maximum(usual(self.values), 1)
        within = usual(self.squares) / known - np.square(usual(self.sums) / known)
        between = usual(np.square(self.excess(around))) / known
        # One stray value of a constant column must not count as overwhelming evidence.
        variance = np.maximum(np.maximum(within, between), np.square(self.by) / 4)
        normal = (self.by * self.excess(usual) - self.values * np.square(self.by) / 2) / variance
        return normal * (known >= LIMIT)


def broken_periods(
    series: Collapse | Shift, usable: np.ndarray, start: int
) -> Iterator[tuple[int, int | None, Usual]]:
    """From day `start` on: each period's first day, its end unless it lasts, and its reference."""
    usable, days = usable.copy(), np.arange(len(usable))
    while start < len(days):
        rolling, around = _sums_before(usable, days - LAG), _sums_before(usable, days + 1)
        evidence = series.evidence(rolling, around) * (rolling(np.ones(len(days))) >= FEWEST_DAYS)
        total = np.cumsum(np.append(0, evidence[start:]))
        if not len(alarms := np.flatnonzero(total - np.minimum.accumulate(total) > LIMIT)):
            return
        since = start + int(alarms[0] - np.argmin(total[alarms[0] :: -1]))
        if rolling(np.ones(len(days)))[max(since - 1, 0)] < FEWEST_DAYS:  # It may have begun before any test.
            earlier = np.cumsum(
                np.append(0, series.evidence(_sums_before(usable, np.full(len(days), since)), around)[:since])
            )
            since = max(int(np.argmin(earlier)), min(since, int(usable.argmax()) + 1))
        # From here on the reference stands still, or the break would become the usual.
        before = _sums_before(usable, np.full(len(days), since))
        total = np.cumsum(series.evidence(before, around)[since:])
        recovered = np.flatnonzero(np.maximum.accumulate(total) - total > LIMIT / 2)
        until = since + int(np.argmax(total[: recovered[0]])) + 1 if len(recovered) else None
        yield since, until, before
        if until is None:
            return
        usable[since:until], start = False, until


def _sums_before(usable: np.ndarray, stops: np.ndarray) -> Usual:
    stops = np.maximum(stops, 0)
    starts = np.maximum(stops - REFERENCE_DAYS, 0)

    def sums(values: np.ndarray) -> np.ndarray:
        totals = np.zeros((len(values) + 1, *values.shape[1:]))
        np.cumsum((values.T * usable).T, axis=0, out=totals[1:])
        return totals[stops] - totals[starts]

    return sums
