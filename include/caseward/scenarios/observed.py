"""The moves of all quantities as arrays, and how they hang together."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from caseward.scenarios.marginals import any_move, normal
from caseward.scenarios.measuring import Measurement
from caseward.scenarios.quantities import Quantity

SHRINKAGE = 0.05
MOST_ROWS = 5000
# A mean may take the standard deviation along fully (durations), by half (counts) or not at all.
STD_FOLLOWS, STD_FOLLOWS_SHARES = np.array([1.0, 0.5, 0.0]), np.array([0.4, 0.2, 0.4])
STD_PLAY = 0.08


class Observed:
    def __init__(self, measured: dict[Quantity, Measurement], mentioned: set[Quantity]) -> None:
        self.measured = measured
        self.place = {quantity: place for place, quantity in enumerate(measured)}
        self.move = np.array([each.move for each in measured.values()])
        self.noise = np.array([each.noise for each in measured.values()])
        self.row_spread = np.array([each.row_spread for each in measured.values()])
        self.is_std = np.array([quantity.statistic == "std" for quantity in measured], bool)
        self.mentioned = np.array([quantity in mentioned for quantity in measured], bool) & ~self.is_std
        self.implied = np.outer([self._move_of_mean(quantity) for quantity in measured], STD_FOLLOWS)
        self._correlate()
        self._discount_shared_noise()

    def _move_of_mean(self, quantity: Quantity) -> float:
        """For a standard deviation, the logarithm of the factor by which its mean grew."""
        mean = self.measured.get(replace(quantity, statistic="mean")) if quantity.statistic == "std" else None
        return mean.move * mean.scale.unit if mean and mean.scale.kind == "log" else 0.0

    def _correlate(self) -> None:
        """The training data's correlation of every quantity with each mentioned one."""
        rows = [each.training_values for each in self.measured.values()]
        values = np.array([row[:: 1 + len(row) // MOST_ROWS] for row in rows], ndmin=2)[: len(rows)]
        present = ~np.isnan(values)
        values = np.where(present, values, 0.0)
        values = (
            values - values.sum(1, keepdims=True) / np.maximum(present.sum(1, keepdims=True), 1)
        ) * present
        values /= np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-150)
        values[self.is_std] = 0
        self._correlation = (1 - SHRINKAGE) * values @ values[self.mentioned].T
        self._correlation[self.mentioned, np.arange(self.mentioned.sum())] = 1
        self._column = np.cumsum(self.mentioned) - 1
        # A subgroup's mean tells less about the whole table than a mean over all rows does.
        self._weight = np.sqrt(np.maximum(present.sum(1), 1)) / self.row_spread

    def _discount_shared_noise(self) -> None:
        """Correlated features err together, so those that stood still tell the luck of the draw."""
        at = self.mentioned
        move, noise = self.move[at], self.noise[at]
        moved = expit(any_move(move, noise) - normal(move, 0, noise) - 1)
        own = moved * np.maximum(move**2 / noise, 4) + (0.03 * self.row_spread[at]) ** 2 / noise
        precision = np.linalg.inv(self._correlation[at] + np.diag(np.minimum(own, 1e6)))
        given_others = 1 / np.diag(precision)
        self.move[at] = np.sqrt(noise) * given_others * (precision @ (move / np.sqrt(noise)))
        self.noise[at] = noise * np.maximum(given_others - np.minimum(own, 1e6), SHRINKAGE)

    def following(self, described: list[int]) -> np.ndarray:
        """The moves to expect of all quantities if they keep their relation to the described ones."""
        leaders = [place for place in described if self.mentioned[place]]
        correlation = self._correlation[:, self._column[leaders]]
        effects = np.linalg.solve(correlation[leaders], (self.move * self._weight)[leaders])
        return correlation @ effects / self._weight

    def unmoved(self, wander: float) -> np.ndarray:
        """The density of each move, if quantities only wander by this many standard deviations of a row."""
        variance = self.variance(wander)[:, None]
        ways = normal(self.move[:, None], self.implied, variance) + np.log(STD_FOLLOWS_SHARES)
        return np.logaddexp.reduce(ways, axis=1)

    def variance(self, wander: float) -> np.ndarray:
        return self.noise + (wander * np.minimum(self.row_spread, 1)) ** 2 + self.is_std * STD_PLAY**2
