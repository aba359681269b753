"""Which cases are old enough to learn from.

The cases that have just been decided are the fast ones, so a model trained on them is too
hopeful. Production learns from whole cohorts: the cases that began at least a horizon ago.
"""

import numpy as np
from scipy import stats

NEARLY_ALL = 0.95
PLATEAU_SHARE, PLATEAU_AGES = 0.5, 3


def estimate_horizon(started_at: np.ndarray, decided_at: np.ndarray, now: float) -> float | None:
    """The age, in seconds, by which nearly all cases are decided; None while the log is too young.

    Kaplan-Meier counts an open case for as long as it has been watched. Where some cases are
    never decided the curve levels off lower, and is trusted once it has long been flat.
    """
    decided = ~np.isnan(decided_at)
    if not decided.any():
        return None
    ages = np.where(decided, decided_at, now) - started_at
    curve = stats.ecdf(stats.CensoredData.right_censored(ages, ~decided)).cdf
    reached = curve.probabilities[-1]
    horizon = float(curve.quantiles[np.searchsorted(curve.probabilities, NEARLY_ALL * reached)])
    levelled_off = reached >= PLATEAU_SHARE and ages.max() >= PLATEAU_AGES * horizon
    return horizon if reached >= NEARLY_ALL or levelled_off else None


def mature(started_at: np.ndarray, decided_at: np.ndarray, now: float, horizon: float) -> np.ndarray:
    """Per case, whether its cohort is old enough and its outcome is known."""
    return (started_at <= now - horizon) & (decided_at <= now)
