"""The evidence for each scenario, for no change, and for a change that nobody described."""

from dataclasses import dataclass, replace

import numpy as np

from caseward.process.estimates import Prior
from caseward.scenarios.marginals import any_move, as_described, normal
from caseward.scenarios.observed import STD_FOLLOWS_SHARES, STD_PLAY, Observed
from caseward.scenarios.quantities import Quantity

# What goes on besides any event, in calm, restless and turbulent times: how likely such times are,
# how far everything wanders (in standard deviations of a row), and how often a quantity moves by itself.
TIMES = np.log([0.8, 0.15, 0.05])
WANDER = (0.02, 0.12, 0.2)
STRAYS = np.array([[0.002], [0.02], [0.25]])
# An event may take correlated features along; if so, it takes most of them.
CARRIES, FOLLOWERS = 0.2, 0.8
# The catch-all is of two kinds. An unknown event moves each mentioned feature with this chance ...
UNKNOWN_WEIGHT, UNKNOWN_MOVES = 0.5, 0.3
# ... and a look-alike moves features of one scenario, but not as described, each at these odds.
OTHERWISE = 0.12
# A partial look-alike does as described in all features but one, and may move others instead.
PARTIAL_WEIGHT, PARTIAL_MOVES = 0.1, 0.12
STD_ON_ITS_OWN = 0.04

Claims = dict[Quantity, Prior]


@dataclass(frozen=True)
class Evidence:
    """Log marginal likelihoods. `other` is already weighted against a scenario of moderate likelihood."""

    scenarios: np.ndarray
    unchanged: float
    other: float


def rest_of(claims: Claims) -> Claims:
    """To say that a subgroup changes is to say that the other rows do not. Keyed by those rows' quantity."""
    features = [(quantity.feature, quantity.subgroup) for quantity in claims]
    return {
        replace(quantity, outside=True): prior
        for quantity, prior in claims.items()
        if quantity.subgroup
        and quantity.statistic != "std"
        and all(feature != quantity.feature or group == quantity.subgroup for feature, group in features)
    }


def weigh(observed: Observed, scenarios: list[Claims]) -> Evidence:
    """Arrays of densities have a row for each kind of times and a column for each quantity."""
    still = np.array([observed.unmoved(wander) for wander in WANDER])
    moved = any_move(observed.move, observed.noise)
    variances = np.array([observed.variance(wander) for wander in WANDER])
    features = np.array([quantity.feature for quantity in observed.measured])
    chance = np.where(observed.mentioned, UNKNOWN_MOVES, STRAYS)
    unknown = _without(_overall(_either(still, moved, chance)), _overall(still + np.log1p(-chance)))

    described, lookalikes = [], [-np.inf]
    for claims in scenarios:
        densities = _as_claimed(observed, claims)
        places, claimed = list(densities), np.array(list(densities.values()))
        expected = observed.following(places)
        along = normal(observed.move, expected, variances + (expected / 2) ** 2)
        carried = np.where(observed.is_std, still, _either(still, along, FOLLOWERS))
        usual = np.array([still, carried])

        def in_all(background: np.ndarray, own: np.ndarray, places: list[int] = places) -> np.ndarray:
            background[..., places] = own
            return np.logaddexp.reduce(np.log([1 - CARRIES, CARRIES]) + _overall(background))

        background = _either(usual, moved, STRAYS)
        described.append(in_all(background, claimed))
        otherwise = in_all(background, np.logaddexp(still, np.log(OTHERWISE) + moved)[:, places])
        # That nothing moves at all is the reference's case, and no look-alike gets it too.
        lookalikes.append(
            _without(otherwise, in_all(np.array([still, still]) + np.log1p(-STRAYS), still[:, places]))
        )
        if len(own_features := set(features[places])) > 1:
            background = _either(usual, moved, np.maximum(STRAYS, PARTIAL_MOVES * observed.mentioned))
            lookalikes += [
                np.log(PARTIAL_WEIGHT)
                + in_all(background, np.where(features[places] == left, still[:, places], claimed))
                for left in own_features
            ]
    other = np.logaddexp(np.log(UNKNOWN_WEIGHT) + unknown, max(lookalikes))
    return Evidence(np.array(described), float(_overall(still)), float(other))


def _as_claimed(observed: Observed, claims: Claims) -> dict[int, float]:
    """The density of each move that the scenario speaks of, by its place."""
    densities = {}
    for quantity, prior in claims.items():
        if (place := observed.place.get(quantity)) is None:
            continue
        move, noise = observed.move[place], observed.variance(WANDER[0])[place]
        if quantity.statistic != "std":
            densities[place] = as_described(move, noise, prior, observed.measured[quantity])
            continue
        # A standard deviation that merely follows its mean is no second piece of evidence.
        implied = observed.implied[place]
        moves, noises = np.array([move, *implied]), np.array([noise, *[STD_PLAY**2] * len(implied)])
        alone, *fits = as_described(moves, noises, prior, observed.measured[quantity])
        weights = np.append(np.log(STD_FOLLOWS_SHARES) + fits, np.log(STD_ON_ITS_OWN))
        ways = np.append(normal(move, implied, noise), alone)
        densities[place] = np.logaddexp.reduce(weights + ways) - np.logaddexp.reduce(weights)
    for rest, prior in rest_of(claims).items():
        inside = observed.measured.get(replace(rest, outside=False))
        if inside and (place := observed.place.get(rest)) is not None:
            claimed = inside.move_to(inside.absolute(prior)[0])
            variance = observed.variance(WANDER[0])[place] + (claimed / 5) ** 2
            densities[place] = normal(observed.move[place], 0, variance)
    return densities


def _either(usual: np.ndarray, rare: np.ndarray, chance: np.ndarray | float) -> np.ndarray:
    return np.logaddexp(np.log1p(-chance) + usual, np.log(chance) + rare)


def _overall(terms: np.ndarray) -> np.ndarray:
    """The product over quantities, averaged over the kinds of times."""
    return np.logaddexp.reduce(TIMES + terms.sum(axis=-1), axis=-1)


def _without(whole: np.ndarray, part: np.ndarray) -> float:
    return float(whole + np.log(max(-np.expm1(min(part - whole, 0)), 1e-9)))
