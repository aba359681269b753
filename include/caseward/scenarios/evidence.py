"""The evidence for each scenario, for no change, and for a change that nobody described.

Every hypothesis says what each feature does. Its evidence is the product of the features' densities,
averaged over the kinds of times, so arrays have a row for each kind of times and a column for each
quantity or feature. "Any one feature does otherwise" multiplies that product by an average of ratios.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from caseward.scenarios.densities import any_move, average, either, normal, total
from caseward.scenarios.fitting import as_claimed
from caseward.scenarios.observed import LEAST_WANDER, Observed
from caseward.scenarios.quantities import Claims

# What goes on besides any event: how likely such times are, how far everything wanders
# (in standard deviations of a row), and how often a feature strays, which is to move by itself.
TIMES = np.array(
    [
        (0.80, LEAST_WANDER, 0.002),  # calm
        (0.13, 0.1, 0.02),  # restless
        (0.05, 0.15, 0.25),  # turbulent
        (0.02, 0.3, 0.5),  # another era
    ]
)
LIKELIHOOD, WANDER, STRAYS = np.log(TIMES[:, 0]), TIMES[:, 1:2], TIMES[:, 2:]
# When one of a feature's quantities moves, each of the others does with this chance.
LOOSE = 0.3
# An event may take correlated features along; if so, each with an even chance.
CARRIES, FOLLOWERS = 0.25, 0.5
# The catch-all's parts, with their prior weights against a scenario of moderate likelihood:
# an unknown event, which moves one feature and about two more; ...
UNKNOWN, UNKNOWN_MOVES_MORE = 0.5, 2
# ... and look-alikes of a scenario, in which one feature's move is swapped for another's, or altered.
SWAPPED, ALTERED = 0.14, 0.1
# Columns that no scenario mentions only tell what times these are, and weigh as this many at most.
MOST_WITNESSES = 10


@dataclass(frozen=True)
class Evidence:
    """Log marginal likelihoods. `other` is already weighted against a scenario of moderate likelihood."""

    scenarios: np.ndarray
    unchanged: float
    other: float


class Features:
    """What some of the features look like when they stand still, and when they move in any way."""

    def __init__(self, observed: Observed, places: slice) -> None:
        self.places = places
        _, self._starts, self.of_place, sizes = np.unique(
            observed.feature[places], return_index=True, return_inverse=True, return_counts=True
        )
        self.count = len(sizes)
        self.variances = observed.variance(WANDER)[:, places]
        self.quantity_still = observed.unmoved(WANDER)[:, places]
        self.quantity_moved = any_move(observed.move[places], self.variances)
        self.quantity_loose = either(self.quantity_still, self.quantity_moved, LOOSE)

        self.still = self.by_feature(self.quantity_still)
        any_one = np.logaddexp.reduceat(self.quantity_moved - self.quantity_loose, self._starts, axis=1)
        self.moved = self.by_feature(self.quantity_loose) + any_one - np.log(sizes)
        self.usual = either(self.still, self.moved, STRAYS)

    def by_feature(self, densities: np.ndarray) -> np.ndarray:
        return np.add.reduceat(densities, self._starts, axis=-1)

    def none_strayed(self) -> np.ndarray:
        """How likely that is, for each kind of times."""
        return (np.log1p(-STRAYS) + self.still - self.usual).sum(axis=1)


def weigh(observed: Observed, scenarios: list[Claims]) -> Evidence:
    mentioned = Features(observed, slice(observed.mentioned_places))
    witnesses = Features(observed, slice(observed.mentioned_places, None))
    say = MOST_WITNESSES / max(witnesses.count, MOST_WITNESSES)
    times = LIKELIHOOD + say * witnesses.usual.sum(axis=1)

    unchanged = total(LIKELIHOOD + say * witnesses.still.sum(axis=1) + mentioned.still.sum(axis=1))
    strayed = -np.expm1(mentioned.none_strayed() + say * witnesses.none_strayed())
    only_strays = total(times + mentioned.usual.sum(axis=1) + np.log(np.maximum(strayed, 1e-300)))
    unknown = total(times + _unknown_event(mentioned))

    stories = [_story(observed, mentioned, claims) for claims in scenarios]
    described = np.array([total(times + story.described) for story in stories])
    nearest = max((total(times + story.nearly) for story in stories), default=-np.inf)
    return Evidence(described, float(unchanged), float(total(np.array([only_strays, unknown, nearest]))))


def _unknown_event(features: Features) -> np.ndarray:
    chance = UNKNOWN_MOVES_MORE / max(features.count, 4 * UNKNOWN_MOVES_MORE)
    perhaps = either(features.usual, features.moved, chance)
    return np.log(UNKNOWN) + perhaps.sum(axis=1) + average(features.moved - perhaps)


class Story(NamedTuple):
    """The density of the mentioned features under a scenario, and under the events that resemble it."""

    described: np.ndarray
    nearly: np.ndarray


def _story(observed: Observed, features: Features, claims: Claims) -> Story:
    claimed = as_claimed(observed, claims, features.variances)
    if not claimed:
        nothing = features.still.sum(axis=1)
        return Story(nothing, nothing + np.log(ALTERED))
    following = _following(observed, features, list(claimed))
    own = np.zeros(features.count, bool)
    own[features.of_place[list(claimed)]] = True
    as_said, one_still, one_altered = _own_features(features, own, claimed, following)
    as_usual, one_moves = _other_features(features, ~own, following)

    swapped = np.log(SWAPPED) + one_still + one_moves
    altered = np.log(ALTERED) + one_altered + as_usual
    return Story(as_said + as_usual, np.logaddexp(swapped, altered))


def _following(observed: Observed, features: Features, leaders: list[int]) -> np.ndarray:
    """The density of each quantity, if it is likely to go along with the leaders."""
    places, still = features.places, features.quantity_still
    expected = observed.following(leaders)[:, None, places]
    guesses = normal(observed.move[places], expected, features.variances + (expected / 2) ** 2)
    along = either(guesses[0], guesses[1], 0.5)
    return np.where(observed.is_std[places], still, either(still, along, FOLLOWERS))


def _own_features(
    features: Features, own: np.ndarray, claimed: dict[int, np.ndarray], following: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The density of a scenario's features: all as claimed, with any one still, and with any one altered."""
    places = list(claimed)
    quantities = either(following, features.quantity_moved, LOOSE)
    quantities[:, places] = features.quantity_loose[:, places]
    altered = features.by_feature(quantities)[:, own]
    quantities[:, places] = np.column_stack(list(claimed.values()))
    as_said = features.by_feature(quantities)[:, own]
    whole = as_said.sum(axis=1)
    return whole, whole + average(features.still[:, own] - as_said), whole + average(altered - as_said)


def _other_features(
    features: Features, others: np.ndarray, following: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The density of the remaining features: all as usual, and with any one moving."""
    carried = either(features.by_feature(following), features.moved, STRAYS)
    ways = np.array([features.usual, carried])[..., others]
    as_usual = ways.sum(axis=2)
    one_moves = as_usual + average(features.moved[:, others] - ways)
    return either(as_usual[0], as_usual[1], CARRIES), either(one_moves[0], one_moves[1], CARRIES)
