"""What moved: all quantities as arrays, without the noise that they share, and the clear moves in words."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from caseward.days import DAY, figure, span_in_words
from caseward.monitoring.observations import WAIT
from caseward.scenarios.densities import Numbers, any_move, normal, total
from caseward.scenarios.measuring import Measurement
from caseward.scenarios.quantities import Quantity
from caseward.scenarios.relations import Relations
from caseward.scenarios.tables import Table

# Shared noise is discounted within groups of this many, which keeps the cost linear.
MOST_TOGETHER = 24
# A mean may take the standard deviation along fully (durations), by half (counts) or not at all.
STD_FOLLOWS, STD_FOLLOWS_SHARES = np.array([1.0, 0.5, 0.0]), np.array([0.4, 0.2, 0.4])
STD_PLAY = 0.08
LEAST_OVERDISPERSION = 0.02
# Before the scenarios are heard, a move is real at these odds, and then of at least two standard errors.
ODDS_OF_A_MOVE, LEAST_SCORE = 0.15, 2
# A move counts when it stands out from an overdispersion of this many standard deviations of a row.
USUAL_OVERDISPERSION, LEAST_ODDS = 0.05, 3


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
        """Of each move, with an overdispersion of this many standard deviations of a row."""
        return self.noise + (overdispersion * np.minimum(self.row_spread, 1)) ** 2 + self.is_std * STD_PLAY**2

    def unmoved(self, overdispersion: Numbers) -> np.ndarray:
        """The density of each move, if nothing but noise and overdispersion is behind it."""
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
        overdispersion = (LEAST_OVERDISPERSION * self.row_spread[places]) ** 2 / noise
        doubt = real * np.maximum(scores**2, LEAST_SCORE**2) + overdispersion
        systems = correlation + np.eye(len(places)) * (doubt + ignored)[:, None, :]
        slopes = np.linalg.solve(systems, correlation[..., None])[..., 0]
        self.move[places] = move - np.sqrt(noise) * (slopes * scores).sum(axis=1)
        self.noise[places] = noise * (1 - (slopes * correlation).sum(axis=1))


@dataclass(frozen=True)
class Move:
    feature: str
    statistic: str
    subject: str
    before: float
    after: float
    explained: bool
    """Whether the identified scenario describes this feature, or one that would take it along this far."""

    def __str__(self) -> str:
        return f"{self.subject} went from {self._amount(self.before)} to {self._amount(self.after)}"

    def _amount(self, number: float) -> str:
        if self.statistic == "share":
            return f"{number:.0%}"
        return span_in_words(number * DAY) if self.feature.casefold().startswith(WAIT) else figure(number)


def clear_moves(observed: Observed) -> list[Quantity]:
    """Clearest first. The more quantities are watched, the more evidence each one needs."""
    evidence = any_move(observed.move, observed.noise) - observed.unmoved(USUAL_OVERDISPERSION)
    quantities, least = observed.quantities, np.log(LEAST_ODDS * max(len(evidence), 1))
    return [quantities[place] for place in np.argsort(-evidence) if evidence[place] > least]


def what_moved(observed: Observed, described: list[Quantity], training: Table) -> tuple[Move, ...]:
    expected = observed.following([observed.place[each] for each in described if each in observed.place])
    follows = (np.abs(observed.move - expected) < 0.75 * np.abs(expected)).any(axis=0)
    explained = {quantity.feature for quantity in described}
    moves = []
    for quantity in clear_moves(observed):
        if not quantity.outside:
            measured, name = observed.measured[quantity], training[quantity.feature].name
            known = quantity.feature in explained or bool(follows[observed.place[quantity]])
            subject = quantity.words(training)
            moves.append(Move(name, quantity.statistic, subject, measured.before, measured.after, known))
    return tuple(moves)
