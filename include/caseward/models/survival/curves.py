"""A case's distribution, as the days by which it has ended at fixed levels of the log odds."""

import numpy as np

LEVELS = np.arange(-5, 5.1, 0.5)
"""The log odds of having ended."""
DATES = ("earliest_at", "expected_at", "latest_at")
"""When a case's clock stops: the median, inside an interval."""
FARTHEST = np.log(4)
"""No date lies more than four times as far ahead as the last horizon."""
SECOND = 1 / 86_400


def quantiles(horizons: np.ndarray, going: np.ndarray) -> np.ndarray:
    """From the log odds of still going at ascending horizons, to cases by `LEVELS`.

    A learner may let the odds rise with the horizon. Sorting mends that (Chernozhukov et al., 2010).
    """
    ended, logs = np.sort(-going, axis=1), np.log(horizons)
    inside = _along(np.tile(LEVELS, len(ended)), np.repeat(ended, len(LEVELS), axis=0), logs)
    # Beyond either end, the odds of having ended grow in step with the time.
    beyond = LEVELS - np.clip(LEVELS, ended[:, :1], ended[:, -1:])
    return np.exp(inside.reshape(beyond.shape) + np.minimum(beyond, FARTHEST))


def days_at(curves: np.ndarray, levels: np.ndarray | float) -> np.ndarray:
    """Per case, the quantile at its level."""
    return _along(np.broadcast_to(levels, len(curves)), np.broadcast_to(LEVELS, curves.shape), curves)


def through(curves: np.ndarray, days: np.ndarray, odds: np.ndarray, level: float) -> np.ndarray:
    """The quantile at a level, once each curve is shifted to have these odds of an end within these days.

    A curve stays as it is where the odds are NaN.
    """
    shift = np.nan_to_num(odds - _along(days, curves, LEVELS))
    found = days_at(curves, level - shift)
    # The days may lie beyond either end of the curve.
    found = np.where(level > odds, np.maximum(found, days + SECOND), found)
    return np.where(level <= odds, np.minimum(found, np.maximum(days - SECOND, 0)), found)


def _along(x: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """`np.interp`, with a curve of its own for each row."""
    rows, ys = np.arange(len(x)), np.broadcast_to(ys, xs.shape)
    above = np.clip((xs < x[:, None]).sum(axis=1), 1, xs.shape[1] - 1)
    low, high = xs[rows, above - 1], xs[rows, above]
    share = np.clip((x - low) / np.maximum(high - low, 1e-12), 0, 1)
    return ys[rows, above - 1] + share * (ys[rows, above] - ys[rows, above - 1])
