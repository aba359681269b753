"""When two shares differ beyond chance, and by enough to matter."""

import numpy as np

FALSE_ALARM = 0.01
"""The chance of any change point in a log of independent cases that never changes."""
SMALLEST_EFFECT = 0.2
"""Cohen's h, at what is by convention a small effect: from 50% to 60%, or from 5% to 10%."""
SMALLEST_GAP = 0.05
"""In share of cases. Up to this many may be cut short by the log's end, so less means nothing."""


def threshold(tests: int, false_alarm: float = FALSE_ALARM) -> float:
    """The ratio that chance gives in none of so many tests: a chi-squared tail is under exp(-x/2)."""
    return 2 * np.log(max(tests, 1) / false_alarm)


def likelihood_ratio(yes_a: np.ndarray, of_a: np.ndarray, yes_b: np.ndarray, of_b: np.ndarray) -> np.ndarray:
    """Twice the log-likelihood that two shares gain over one: the G statistic."""
    return 2 * (_fit(yes_a, of_a) + _fit(yes_b, of_b) - _fit(yes_a + yes_b, of_a + of_b))


def evidence(yes_a: np.ndarray, of_a: np.ndarray, yes_b: np.ndarray, of_b: np.ndarray) -> np.ndarray:
    """The likelihood ratio where the shares are far enough apart to matter, and else 0."""
    a, b = yes_a / np.maximum(of_a, 1), yes_b / np.maximum(of_b, 1)
    apart = np.abs(a - b) > SMALLEST_GAP
    effect = 2 * np.abs(np.arcsin(np.sqrt(a[apart])) - np.arcsin(np.sqrt(b[apart])))
    ratio = np.zeros(a.shape)
    ratio[apart] = likelihood_ratio(yes_a[apart], of_a[apart], yes_b[apart], of_b[apart])
    ratio[apart] *= effect >= SMALLEST_EFFECT
    return ratio


def _fit(yes: np.ndarray, of: np.ndarray) -> np.ndarray:
    return _x_log_x(yes) + _x_log_x(of - yes) - _x_log_x(of)


def _x_log_x(count: np.ndarray) -> np.ndarray:
    return count * np.log(np.maximum(count, 1))
