"""The moves of all quantities as arrays, without the noise that they share."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from caseward.scenarios.densities import Numbers, any_move, normal, total
from caseward.scenarios.measuring import Measurement
from caseward.scenarios.quantities import Quantity
from caseward.scenarios.relations import Relations

# Shared noise is discounted within groups of this many, which keeps the cost linear.
MOST_TOGETHER = 24
# A mean may take the standard deviation along fully (durations), by half (counts) or not at all.
STD_FOLLOWS, STD_FOLLOWS_SHARES = np.array([1.0, 0.5, 0.0]), np.array([0.4, 0.2, 0.4])
STD_PLAY = 0.08
LEAST_WANDER = 0.02
# Before the scenarios are heard, a move is real at these odds, and then of at least two standard errors.
ODDS_OF_A_MOVE, LEAST_SCORE = 0.15, 2


class Observed:
    """Each quantity has a place. A feature's are side by side, and the mentioned features come first."""

    def __init__(self, measured: dict[Quantity, Measurement], mentioned: set[Quantity]) -> None:
        features = {quantity.feature for quantity in mentioned}
        self.quantities = sorted(measured, key=lambda each: (each.feature not in features, each.feature))
        self.measured = measured
        self.place = {quantity: place for place, quantity in enumerate(self.quantities)}
        self.mentioned_places = sum(quantity.feature in features for quantity in measured)
        self.feature = np.array([quantity.feature for quantity in self.quantities])
        self.is_std = np.array([quantity.statistic == "std" for quantity in self.quantities], bool)

        rows = [measured[quantity] for quantity in self.quantities]
        self.move = np.array([each.move for each in rows])
        self.noise = np.array([each.noise for each in rows])
        self.row_spread = np.array([each.row_spread for each in rows])
        self.implied = np.outer([self._growth_of_mean(each) for each in self.quantities], STD_FOLLOWS)
        """For a standard deviation, its move for each way of following the mean. Otherwise 0."""

        self._relations = Relations(self.quantities, rows)
        places = np.flatnonzero(~self.is_std[: self.mentioned_places])
        for start in range(0, len(places), MOST_TOGETHER):
            self._discount_shared_noise(places[start : start + MOST_TOGETHER])

    def variance(self, overdispersion: Numbers) -> np.ndarray:
        """Of each move, if quantities wander by this many standard deviations of a row."""
        return self.noise + (overdispersion * np.minimum(self.row_spread, 1)) ** 2 + self.is_std * STD_PLAY**2

    def unmoved(self, overdispersion: Numbers) -> np.ndarray:
        """The density of each move, if quantities only wander."""
        ways = normal(self.move[:, None], self.implied, self.variance(overdispersion)[..., None])
        return total(ways + np.log(STD_FOLLOWS_SHARES))

    def following(self, described: list[int]) -> np.ndarray:
        """Rows of guesses at each move, if the described quantities take the others along."""
        return self._relations.following(described, self.move)

    def _growth_of_mean(self, quantity: Quantity) -> float:
        mean = self.measured.get(replace(quantity, statistic="mean")) if quantity.statistic == "std" else None
        return float(mean.move_to(mean.after)) * mean.scale.unit if mean and mean.scale.kind == "log" else 0.0

    def _discount_shared_noise(self, places: np.ndarray) -> None:
        """Correlated features err together, so those that stood still tell the luck of the draw.

        Each error is regressed on the other features' moves, which count less the likelier they are real.
        """
        correlation = self._relations.correlations(places)
        # A feature's own quantities cannot stand still while it moves.
        ignored = 1e9 * (self.feature[places, None] == self.feature[places])

        move, noise = self.move[places], self.noise[places]
        scores = move / np.sqrt(noise)
        real = expit(np.log(ODDS_OF_A_MOVE) + any_move(move, noise) - normal(move, 0, noise))
        overdispersion = (LEAST_WANDER * self.row_spread[places]) ** 2 / noise
        doubt = real * np.maximum(scores**2, LEAST_SCORE**2) + overdispersion
        systems = correlation + np.eye(len(places)) * (doubt + ignored)[:, None, :]
        slopes = np.linalg.solve(systems, correlation[..., None])[..., 0]
        self.move[places] = move - np.sqrt(noise) * (slopes * scores).sum(axis=1)
        self.noise[places] = noise * (1 - (slopes * correlation).sum(axis=1))
