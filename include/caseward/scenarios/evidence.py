"""Bayesian model comparison: the marginal likelihood of each scenario, of no change, and of any other.

The method is that of Leest et al., Expert-Driven Monitoring of Operational ML Models (2024), who take each
scenario's Bayes factor against no change. Any large change beats that, so a catch-all hypothesis is added.

Besides any event, the process is in some regime, from calm to turbulent. Given the regime, features are
independent, so their log likelihoods add up. Arrays have a row per regime and a column per quantity or
feature, and the regime is summed out last. "Any one feature does otherwise" multiplies a likelihood by the
mean of the features' likelihood ratios.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from caseward.scenarios.densities import any_move, average, either, normal, total
from caseward.scenarios.marginals import as_claimed
from caseward.scenarios.observed import LEAST_OVERDISPERSION, Observed
from caseward.scenarios.quantities import Claims

# The regimes: calm, restless, turbulent, and another era.
REGIME_PRIOR = np.log([0.80, 0.13, 0.05, 0.02])
OVERDISPERSION = np.array([LEAST_OVERDISPERSION, 0.1, 0.15, 0.3])[:, None]
"""How far every quantity varies beyond its sampling noise, in standard deviations of a row."""
OUTLIER_RATE = np.array([0.002, 0.02, 0.25, 0.5])[:, None]
"""The chance that a feature moves by itself."""
SIBLING_MOVES = 0.3
"""When one of a feature's quantities moves, the chance that each of its others does."""
ANY_FOLLOW, EACH_FOLLOWS = 0.25, 0.5
"""The chance that an event takes correlated features along and, if it does, each of them."""
UNKNOWN_PRIOR, SWAPPED_PRIOR, ALTERED_PRIOR = 0.5, 0.14, 0.1
"""The catch-all's parts, against a scenario of moderate likelihood."""
UNKNOWN_MOVES_MORE = 2
MOST_UNMENTIONED = 10
"""Features that no scenario mentions only tell the regime, and weigh as this many at most."""


@dataclass(frozen=True)
class Evidence:
    """Log marginal likelihoods. `other` is already weighted against a scenario of moderate likelihood."""

    scenarios: np.ndarray
    unchanged: float
    other: float


class Likelihoods:
    """Of some features' moves: if each is `still`, if it `moved` in any way, and as `usual` in a regime."""

    def __init__(self, observed: Observed, places: slice, most_counted: float = np.inf) -> None:
        self.places = places
        _, self._starts, self.feature_of, sizes = np.unique(
            observed.feature[places], return_index=True, return_inverse=True, return_counts=True
        )
        self.count = len(sizes)
        self.weight = min(most_counted / max(self.count, 1), 1)
        self.variances = observed.variance(OVERDISPERSION)[:, places]
        self.quantity_still = observed.unmoved(OVERDISPERSION)[:, places]
        self.quantity_moved = any_move(observed.move[places], self.variances)
        self.as_sibling = either(self.quantity_still, self.quantity_moved, SIBLING_MOVES)

        self.still = self.by_feature(self.quantity_still)
        any_one = np.logaddexp.reduceat(self.quantity_moved - self.as_sibling, self._starts, axis=1)
        self.moved = self.by_feature(self.as_sibling) + any_one - np.log(sizes)
        self.usual = either(self.still, self.moved, OUTLIER_RATE)

    def by_feature(self, of_quantities: np.ndarray) -> np.ndarray:
        return np.add.reduceat(of_quantities, self._starts, axis=-1)

    def joint(self, of_features: np.ndarray) -> np.ndarray:
        return self.weight * of_features.sum(axis=1)


def weigh(observed: Observed, scenarios: list[Claims]) -> Evidence:
    mentioned = Likelihoods(observed, slice(observed.mentioned_places))
    unmentioned = Likelihoods(observed, slice(observed.mentioned_places, None), MOST_UNMENTIONED)
    regimes = REGIME_PRIOR + unmentioned.joint(unmentioned.usual)
    under_each = [_scenario(observed, mentioned, claims) for claims in scenarios]
    others = [
        total(REGIME_PRIOR + _only_outliers(mentioned, unmentioned)),
        total(regimes + _unknown_event(mentioned)),
        max((total(regimes + each.look_alike) for each in under_each), default=-np.inf),
    ]
    return Evidence(
        scenarios=np.array([total(regimes + each.as_described) for each in under_each]),
        unchanged=float(total(REGIME_PRIOR + _no_change(mentioned, unmentioned))),
        other=float(total(np.array(others))),
    )


def _no_change(*groups: Likelihoods) -> np.ndarray:
    return np.sum([group.joint(group.still) for group in groups], axis=0)


def _only_outliers(*groups: Likelihoods) -> np.ndarray:
    """There was no event, but at least one feature moved by itself."""
    usual = sum(group.joint(group.usual) for group in groups)
    no_outlier = sum(group.joint(np.log1p(-OUTLIER_RATE) + group.still - group.usual) for group in groups)
    return usual + np.log(np.maximum(-np.expm1(no_outlier), 1e-300))


def _unknown_event(features: Likelihoods) -> np.ndarray:
    """It moves any one feature, and about `UNKNOWN_MOVES_MORE` others."""
    chance = UNKNOWN_MOVES_MORE / max(features.count, 4 * UNKNOWN_MOVES_MORE)
    perhaps = either(features.usual, features.moved, chance)
    return np.log(UNKNOWN_PRIOR) + features.joint(perhaps) + average(features.moved - perhaps)


class UnderScenario(NamedTuple):
    as_described: np.ndarray
    look_alike: np.ndarray
    """An event like it, in which one feature's move is swapped for another feature's, or is altered."""


def _scenario(observed: Observed, features: Likelihoods, claims: Claims) -> UnderScenario:
    claimed = as_claimed(observed, claims, features.variances)
    if not claimed:
        return UnderScenario(_no_change(features), _no_change(features) + np.log(ALTERED_PRIOR))
    following = _following(observed, features, list(claimed))
    own = np.isin(np.arange(features.count), features.feature_of[list(claimed)])
    as_said, one_still, one_altered = _own_features(features, own, claimed, following)
    as_usual, one_moves = _other_features(features, ~own, following)

    swapped = np.log(SWAPPED_PRIOR) + one_still + one_moves
    altered = np.log(ALTERED_PRIOR) + one_altered + as_usual
    return UnderScenario(as_said + as_usual, np.logaddexp(swapped, altered))


def _following(observed: Observed, features: Likelihoods, leaders: list[int]) -> np.ndarray:
    """The likelihood of each quantity, if it may go along with the leaders."""
    places, still = features.places, features.quantity_still
    expected = observed.following(leaders)[:, None, places]
    correlated, as_total = normal(observed.move[places], expected, features.variances + (expected / 2) ** 2)
    along = either(correlated, as_total, 0.5)
    return np.where(observed.is_std[places], still, either(still, along, EACH_FOLLOWS))


def _own_features(
    features: Likelihoods, own: np.ndarray, claimed: dict[int, np.ndarray], following: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The likelihood of a scenario's features: all as claimed, any one still, and any one altered."""
    places = list(claimed)
    quantities = either(following, features.quantity_moved, SIBLING_MOVES)
    quantities[:, places] = features.as_sibling[:, places]
    altered = features.by_feature(quantities)[:, own]
    quantities[:, places] = np.column_stack(list(claimed.values()))
    as_said = features.by_feature(quantities)[:, own]
    whole = features.joint(as_said)
    return whole, whole + average(features.still[:, own] - as_said), whole + average(altered - as_said)


def _other_features(features: Likelihoods, others: np.ndarray, following: np.ndarray) -> np.ndarray:
    """The likelihood of the remaining features: all as usual, and any one moving."""

    def given(each: np.ndarray) -> np.ndarray:
        as_usual = features.joint(each[:, others])
        return np.array([as_usual, as_usual + average((features.moved - each)[:, others])])

    taken_along = either(features.by_feature(following), features.moved, OUTLIER_RATE)
    return either(given(features.usual), given(taken_along), ANY_FOLLOW)
