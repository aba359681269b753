"""How well the moves fit what a scenario claims of them."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from caseward.scenarios.densities import any_move, normal, total
from caseward.scenarios.marginals import TAIL_WIDTH, Mixture, as_described, tail
from caseward.scenarios.observed import STD_FOLLOWS_SHARES, STD_PLAY, Observed
from caseward.scenarios.quantities import Claims, Quantity, rest_of

STD_ON_ITS_OWN = 0.04
# The rows outside a subgroup may show this part of its move.
SPILL = 0.2
# The odds that an event which is said to move both mean and spread scales the feature.
ODDS_OF_SCALING = 2


def as_claimed(observed: Observed, claims: Claims, variances: np.ndarray) -> dict[int, np.ndarray]:
    """By place, the density of each move that the claims speak of, for each row of `variances`."""
    densities = {}
    for quantity, prior in claims.items():
        if (place := observed.place.get(quantity)) is not None:
            described = as_described(prior, observed.measured[quantity])
            if quantity.statistic == "std":
                densities[place] = _of_std(observed, place, described, variances[:, place])
            else:
                described = _with_second_guess(described, quantity, claims, observed)
                densities[place] = described.marginal(observed.move[place], variances[:, place])
    for rest, prior in rest_of(claims).items():
        inside = observed.measured.get(replace(rest, outside=False))
        if inside and (place := observed.place.get(rest)) is not None:
            spill = SPILL * inside.claimed_move(prior)
            densities[place] = normal(observed.move[place], 0, variances[:, place] + spill**2)
    return densities


def _with_second_guess(described: Mixture, mean: Quantity, claims: Claims, observed: Observed) -> Mixture:
    """If an event scales a feature, its mean and spread grow alike, and two guesses err less than one."""
    measured, std = observed.measured[mean], replace(mean, statistic="std")
    if measured.scale.kind != "log" or std not in claims:
        return described
    first = measured.claimed_move(claims[mean])
    second = observed.measured[std].claimed_move(claims[std]) / measured.scale.unit
    agreement = normal(first, second, 2 * TAIL_WIDTH**2) - any_move(first - second, 0)
    scaling = float(expit(np.log(ODDS_OF_SCALING) + agreement)) + 1e-12
    return described.mixed_with(tail((first + second) / 2, TAIL_WIDTH / np.sqrt(2)), scaling)


def _of_std(observed: Observed, place: int, described: Mixture, noise: np.ndarray) -> np.ndarray:
    """A standard deviation that merely follows its mean is no second piece of evidence.

    So the prior only chooses between the ways of following, and a move of its own.
    """
    move, implied = observed.move[place], observed.implied[place]
    weights = np.append(STD_FOLLOWS_SHARES * np.exp(described.marginal(implied, STD_PLAY**2)), STD_ON_ITS_OWN)
    ways = np.column_stack([normal(move, implied, noise[:, None]), described.marginal(move, noise)])
    return total(ways + np.log(weights / weights.sum() + 1e-300))
