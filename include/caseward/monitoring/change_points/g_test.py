"""The G-test, or likelihood-ratio test, of whether two proportions differ."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import xlogy

FALSE_ALARM = 0.01
"""The chance of any change point in a log of independent cases that never changes."""
SMALLEST_EFFECT = 0.2
"""Cohen's h, at what is by convention a small effect: from 50% to 60%, or from 5% to 10%."""
SMALLEST_GAP = 0.05
"""In share of cases. Up to this many may be cut short by the log's end, so less means nothing."""


@dataclass(frozen=True)
class Proportions:
    """Binomial counts, in arrays of one shape: of `trials` cases, `hits` have a trait."""

    hits: np.ndarray
    trials: np.ndarray

    @property
    def share(self) -> np.ndarray:
        return self.hits / np.maximum(self.trials, 1)

    def __getitem__(self, which: Any) -> "Proportions":
        return Proportions(self.hits[which], self.trials[which])

    def __add__(self, other: "Proportions") -> "Proportions":
        return Proportions(self.hits + other.hits, self.trials + other.trials)

    def __sub__(self, other: "Proportions") -> "Proportions":
        return Proportions(self.hits - other.hits, self.trials - other.trials)


def g_statistic(a: Proportions, b: Proportions) -> np.ndarray:
    """Twice the log-likelihood that two shares gain over one."""
    # scipy's chi2_contingency takes one table at a time: 2.8 s for 10,000, against 0.8 ms here.
    return 2 * (_log_likelihood(a) + _log_likelihood(b) - _log_likelihood(a + b))


def g_test(a: Proportions, b: Proportions) -> np.ndarray:
    """The G statistic where the shares are far enough apart to matter, and else 0."""
    apart = np.abs(a.share - b.share) > SMALLEST_GAP
    a, b, strengths = a[apart], b[apart], np.zeros(apart.shape)
    cohens_h = 2 * np.abs(np.arcsin(np.sqrt(a.share)) - np.arcsin(np.sqrt(b.share)))
    strengths[apart] = g_statistic(a, b) * (cohens_h >= SMALLEST_EFFECT)
    return strengths


def critical_value(tests: int, false_alarm: float = FALSE_ALARM) -> float:
    """With Bonferroni's correction for so many tests. A chi-squared tail is under exp(-x/2)."""
    return float(2 * np.log(max(tests, 1) / false_alarm))


def _log_likelihood(counts: Proportions) -> np.ndarray:
    hits, misses = counts.hits, counts.trials - counts.hits
    return xlogy(hits, hits) + xlogy(misses, misses) - xlogy(counts.trials, counts.trials)
