"""How far each quantity moved, on a scale where its sampling error is close to normal."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from caseward.process.estimates import Prior
from caseward.scenarios.quantities import Quantity
from caseward.scenarios.tables import Table

FEWEST_ROWS = 5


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


@dataclass(frozen=True)
class Measurement:
    before: float
    after: float
    scale: Scale
    noise: float
    """The variance that sampling alone gives to `move`."""
    row_spread: float
    """How much single rows differ, on the same scale."""
    training_values: np.ndarray
    window_values: np.ndarray

    def move_to(self, values: Any) -> Any:
        return self.scale.of(values) - self.scale.of(self.before)

    @property
    def move(self) -> float:
        return float(self.move_to(self.after))

    def absolute(self, prior: Prior) -> tuple[float, float]:
        """The prior's centre and width in the feature's own units."""
        times = self.before if prior.relative else 1.0
        return prior.centre * times, prior.width * abs(times)


def measure(quantities: Iterable[Quantity], training: Table, window: Table) -> dict[Quantity, Measurement]:
    """A quantity with too few rows in either table is left out."""
    measured = {}
    for quantity in dict.fromkeys(quantities):
        values = quantity.values_in(training), quantity.values_in(window)
        old, new = (column[~np.isnan(column)] for column in values)
        if min(len(old), len(new)) >= FEWEST_ROWS:
            statistic = {"mean": _mean, "std": _std, "share": _share}[quantity.statistic]
            measured[quantity] = Measurement(*statistic(old, new), values[0], new)
    return measured


Figures = tuple[float, float, Scale, float, float]


def _mean(old: np.ndarray, new: np.ndarray) -> Figures:
    before, after, spread = float(old.mean()), float(new.mean()), _spread(old, new)
    if before <= 0 or min(old.min(), new.min()) < 0:
        unit = 3 * spread
        noise = max(spread**2, new.var()) / len(new) + spread**2 / len(old)
        return before, after, Scale("linear", unit), noise / unit**2, spread / unit
    # Durations and counts: the error grows with the mean. The offset is half an occurrence of a rare count.
    variation, offset = spread / before, spread**2 / before / len(new) / 2
    unit = min(1.0, 10 * variation)
    expected = spread**2 / len(new) / (before + offset) ** 2
    seen = (new.var() / len(new) + 2 * offset**2) / (after + offset) ** 2
    noise = max(expected, seen) + variation**2 / len(old)
    return before, after, Scale("log", unit, offset), noise / unit**2, variation / unit


def _std(old: np.ndarray, new: np.ndarray) -> Figures:
    kurtosis = max(_kurtosis(old), _kurtosis(new), 2.0)
    noise = (kurtosis - 1) / 4 * (1 / (len(new) - 1) + 1 / (len(old) - 1))
    scale = Scale("log", offset=_spread(old, new) / len(new))
    return float(old.std(ddof=1)), float(new.std(ddof=1)), scale, noise, 1.0


def _share(old: np.ndarray, new: np.ndarray) -> Figures:
    # The arcsine scale overstates the step from a few rows to none.
    fewest = min(min(values.sum(), len(values) - values.sum()) for values in (old, new))
    noise = (1 / len(new) + 1 / len(old)) * (1 + 1 / (1 + fewest))
    return float(old.mean()), float(new.mean()), Scale("arcsine"), noise, 1.0


def _spread(old: np.ndarray, new: np.ndarray) -> float:
    """The training data's standard deviation. A constant column borrows the nearest thing to one."""
    if old.min() < old.max():
        return float(old.std())
    return float(new.std() if new.min() < new.max() else 0.1 * max(abs(old[0]), abs(new[0])) or 0.1)


def _kurtosis(values: np.ndarray) -> float:
    squares = (values - values.mean()) ** 2
    total = squares.sum()
    return float(len(values) * ((squares / total) ** 2).sum()) if total else 0.0
