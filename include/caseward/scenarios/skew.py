"""A steadier estimate of how much a skewed feature's mean grew.

A few rows decide the mean of a small window of durations. If all values grew by one factor, the mean of
their roots tells that factor with far less noise. The two estimates are compared, as in Hausman's test,
and the plain one prevails when the feature has changed its shape.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from caseward.scenarios.densities import any_move, normal

MOST_HALVINGS, LEAST_GAIN = 3, 0.97
ODDS_OF_SAME_SHAPE = 20
SMALL_COUNT = 10


class Growth(NamedTuple):
    size: float
    """The logarithm of the factor."""
    noise: float


def steadiest_root(values: np.ndarray) -> int:
    """1, 2, 4 or 8. Small counts do not grow by scaling each row, so they keep the plain mean."""
    if values.mean() < SMALL_COUNT and (values == np.round(values)).all():
        return 1
    root, noise = 1, _relative_variance(values)
    for _ in range(MOST_HALVINGS):
        values = np.sqrt(values)
        lower = (2 * root) ** 2 * _relative_variance(values)
        if lower >= LEAST_GAIN * noise:
            break
        root, noise = 2 * root, lower
    return root


def steadied(plain: Growth, old: np.ndarray, new: np.ndarray, root: int) -> Growth:
    old_roots, new_roots = old ** (1 / root), new ** (1 / root)
    sampling = 1 / len(new) + 1 / len(old)
    steady = Growth(
        root * np.log(new_roots.mean() / old_roots.mean()), root**2 * _relative_variance(old_roots) * sampling
    )
    gap = np.log(new.mean() / old.mean()) - steady.size
    gap_noise = np.log1p(np.var(old / old.mean() - root * old_roots / old_roots.mean()) * sampling)
    evidence = normal(gap, 0, gap_noise + 1e-12) - any_move(gap, gap_noise)
    trust = float(expit(np.log(ODDS_OF_SAME_SHAPE) + evidence))
    return Growth(
        trust * steady.size + (1 - trust) * plain.size,
        trust * steady.noise + (1 - trust) * plain.noise + trust * (1 - trust) * gap**2,
    )


def _relative_variance(values: np.ndarray) -> float:
    return float(values.var() / values.mean() ** 2)
