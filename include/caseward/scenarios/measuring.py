"""How far each quantity moved, on a scale where its sampling error is close to normal."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import exp
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import expit

from caseward.process.estimates import Prior
from caseward.scenarios.densities import any_move, normal
from caseward.scenarios.quantities import Quantity
from caseward.scenarios.tables import Table

FEWEST_ROWS = 5
MOST_HALVINGS, LEAST_GAIN = 3, 0.97
ODDS_OF_SAME_SHAPE = 20
SMALL_COUNT = 10


@dataclass(frozen=True)
class Scale:
    kind: Literal["linear", "log", "arcsine"]
    unit: float = 1.0
    """A large move. It is 1 on this scale, so that one set of tolerances fits every feature."""
    offset: float = 0.0

    def of(self, values: Any) -> Any:
        if self.kind == "arcsine":
            return 2 * np.arcsin(np.sqrt(np.clip(values, 0, 1)))
        return (np.log(np.maximum(values, 0) + self.offset) if self.kind == "log" else values) / self.unit

    def between(self, before: float, after: Any) -> Any:
        return self.of(after) - self.of(before)


@dataclass(frozen=True)
class Measurement:
    before: float
    after: float
    scale: Scale
    move: float
    """The best estimate of the change, on the scale. A few extreme rows sway it less than `after`."""
    noise: float
    """The variance that sampling alone gives to `move`."""
    row_spread: float
    """How much single rows differ, on the same scale."""
    training_values: np.ndarray
    """What each training row adds to the statistic; NaN for a row that takes no part."""
    root: int = 1
    """`move` rests on the mean of these roots of the rows."""

    @property
    def level(self) -> float:
        """The best estimate of the statistic in the window's time: `move`, in the feature's own units."""
        if self.scale.kind != "log":
            return self.after
        return max(
            0.0, (self.before + self.scale.offset) * exp(self.move * self.scale.unit) - self.scale.offset
        )

    def move_to(self, values: Any) -> Any:
        return self.scale.between(self.before, values)

    def absolute(self, prior: Prior) -> tuple[float, float]:
        """The prior's centre and width in the feature's own units."""
        times = self.before if prior.relative else 1.0
        return prior.centre * times, prior.width * abs(times)

    def claimed_move(self, prior: Prior) -> float:
        return float(self.move_to(self.absolute(prior)[0]))


class Growth(NamedTuple):
    size: float
    """The logarithm of the factor."""
    noise: float


def measure(quantities: Iterable[Quantity], training: Table, window: Table) -> dict[Quantity, Measurement]:
    """A quantity with too few rows in either table is left out."""
    measured = {}
    for quantity in dict.fromkeys(quantities):
        rows = quantity.values_in(training)
        old, new = (column[~np.isnan(column)] for column in (rows, quantity.values_in(window)))
        if min(len(old), len(new)) >= FEWEST_ROWS:
            statistic = {"mean": _mean, "std": _std, "share": _share}[quantity.statistic]
            measured[quantity] = statistic(old, new, rows)
    return measured


def _mean(old: np.ndarray, new: np.ndarray, rows: np.ndarray) -> Measurement:
    before, after, spread = float(old.mean()), float(new.mean()), _spread(old, new)
    if (before > 0 and min(old.min(), new.min()) >= 0) or min(before, after) > spread:
        return _mean_of_amounts(old, new, rows, spread)
    unit = 3 * spread
    noise = (max(spread**2, new.var()) / len(new) + spread**2 / len(old)) / unit**2
    return Measurement(before, after, Scale("linear", unit), (after - before) / unit, noise, 1 / 3, rows)


def _mean_of_amounts(old: np.ndarray, new: np.ndarray, rows: np.ndarray, spread: float) -> Measurement:
    """Durations and counts change by factors, and their error grows with their mean."""
    before, after = float(old.mean()), float(new.mean())
    variation = spread / before
    # Half an occurrence of a rare count, so that a window without any is no infinite move.
    offset = spread * variation / len(new) / 2
    expected = spread**2 / len(new) / (before + offset) ** 2
    seen = (new.var() / len(new) + 2 * offset**2) / (after + offset) ** 2
    growth = Growth(
        np.log((after + offset) / (before + offset)), max(expected, seen) + variation**2 / len(old)
    )
    root = _steadiest_root(old) if min(old.min(), new.min()) >= 0 and after > 0 else 1
    if root > 1:
        growth, offset = _steadied(growth, old, new, root), 1e-3 * min(before, after)
    unit = min(1.0, 10 * variation)
    move, noise = growth.size / unit, growth.noise / unit**2
    return Measurement(before, after, Scale("log", unit, offset), move, noise, variation / unit, rows, root)


def _std(old: np.ndarray, new: np.ndarray, rows: np.ndarray) -> Measurement:
    before, after = float(old.std(ddof=1)), float(new.std(ddof=1))
    kurtosis = max(_kurtosis(old), _kurtosis(new), 2.0)
    noise = (kurtosis - 1) / 4 * (1 / (len(new) - 1) + 1 / (len(old) - 1))
    scale = Scale("log", offset=_spread(old, new) / len(new))
    move = scale.between(before, after)
    # A window that lacks the rare large rows has a far smaller spread, which the logarithm overstates.
    return Measurement(before, after, scale, move, noise * max(1, np.exp(-move) / 2), 1.0, rows)


def _share(old: np.ndarray, new: np.ndarray, rows: np.ndarray) -> Measurement:
    before, after, scale = float(old.mean()), float(new.mean()), Scale("arcsine")
    # The arcsine scale overstates the step from a few rows to none.
    fewest = min(min(values.sum(), len(values) - values.sum()) for values in (old, new))
    noise = (1 / len(new) + 1 / len(old)) * (1 + 1 / (1 + fewest))
    return Measurement(before, after, scale, scale.between(before, after), noise, 1.0, rows)


def _spread(old: np.ndarray, new: np.ndarray) -> float:
    """The training data's standard deviation. A constant column borrows the nearest thing to one."""
    if old.min() < old.max():
        return float(old.std())
    return float(new.std() if new.min() < new.max() else 0.1 * max(abs(old[0]), abs(new[0])) or 0.1)


def _kurtosis(values: np.ndarray) -> float:
    squares = (values - values.mean()) ** 2
    total = squares.sum()
    return float(len(values) * ((squares / total) ** 2).sum()) if total else 0.0


def _steadiest_root(values: np.ndarray) -> int:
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


def _steadied(plain: Growth, old: np.ndarray, new: np.ndarray, root: int) -> Growth:
    """A few rows decide the mean of a small window of durations.

    If all values grew by one factor, the mean of their roots tells it with far less noise. The two estimates
    are compared, as in Hausman's test, and the plain one prevails when the feature has changed its shape.
    """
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
