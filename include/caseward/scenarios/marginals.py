"""Marginal likelihoods: an expert's prior, integrated against a move that is seen through normal noise."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from caseward.process.estimates import Prior
from caseward.scenarios.densities import Numbers, any_move, normal, total
from caseward.scenarios.measuring import Measurement
from caseward.scenarios.observed import STD_FOLLOWS_SHARES, STD_PLAY, Observed
from caseward.scenarios.quantities import Claims, Quantity, rest_of

NODES, STEP = np.linspace(-4.5, 4.5, 61), 0.15
BELL = np.exp(-(NODES**2) / 2) / np.exp(-(NODES**2) / 2).sum()
FLAT = np.full(len(NODES), 1 / len(NODES))
# Kernels this wide, in steps, add up to a smooth curve.
KERNEL = 0.6

# Experts can be sure and wrong, so part of each prior is a wide tail around it. The tail
# leaves out "no move", since a scenario says that the feature moves, and doubts the opposite way.
TAIL_SHARE, TAIL_WIDTH, NO_MOVE, OPPOSITE = 0.6, 0.25, 0.15, 0.3
STD_ON_ITS_OWN = 0.04
# The rows outside a subgroup may show this part of its move.
SPILL = 0.2
# The odds that an event which is said to move both mean and spread scales the feature.
ODDS_OF_SCALING = 2


@dataclass(frozen=True)
class Mixture:
    """A prior on a move, as normal kernels. Each is conjugate, however narrow or wide the noise is."""

    centres: np.ndarray
    widths: np.ndarray
    masses: np.ndarray

    def marginal(self, move: Numbers, noise: Numbers) -> np.ndarray:
        variances = np.asarray(noise)[..., None] + self.widths**2
        return total(normal(np.asarray(move)[..., None], self.centres, variances) + np.log(self.masses))

    def mixed_with(self, other: "Mixture", share: float) -> "Mixture":
        return Mixture(
            np.concatenate([self.centres, other.centres]),
            np.concatenate([self.widths, other.widths]),
            np.concatenate([(1 - share) * self.masses, share * other.masses]),
        )


def conjugate(centre: float, spread: float) -> Mixture:
    """The closed form, for a prior that is normal on the scale of the move."""
    return Mixture(np.array([centre]), np.array([spread]), np.ones(1))


def quadrature(
    centre: float, width: float, uniform: bool, move_to: Callable[[np.ndarray], Numbers]
) -> Mixture:
    """Any prior on any scale. What it puts past a limit, such as a share below 0, counts as the limit."""
    # The kernels add variance, which a narrower bell gives back.
    step = 2 * width / len(NODES) if uniform else width * STEP / np.hypot(1, KERNEL * STEP)
    values = centre + step * NODES / STEP
    below, centres, above = np.asarray(move_to(values + step * np.array([[-0.5], [0], [0.5]])))
    widths = 2 * KERNEL * np.minimum(centres - below, above - centres)
    return Mixture(centres, widths, FLAT if uniform else BELL)


def tail(claimed: float, width: float = TAIL_WIDTH) -> Mixture:
    centres = claimed + width * NODES
    gap = min(NO_MOVE, 0.7 * abs(claimed)) + 1e-9
    masses = BELL * -np.expm1(-np.square(np.square(centres / gap))) + 1e-12
    masses[centres * claimed < 0] *= OPPOSITE
    return Mixture(centres, np.full(len(NODES), width * KERNEL * STEP), masses / masses.sum())


def as_described(prior: Prior, measured: Measurement) -> Mixture:
    centre, width = measured.absolute(prior)
    if measured.scale.kind == "linear" and not prior.uniform:
        stated = conjugate(measured.claimed_move(prior), width / measured.scale.unit)
    else:
        stated = quadrature(centre, width, prior.uniform, measured.move_to)
    return stated.mixed_with(tail(measured.claimed_move(prior)), TAIL_SHARE)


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
