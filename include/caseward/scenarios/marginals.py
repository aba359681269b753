"""Marginal likelihoods: an expert's prior, integrated against a move that is seen through normal noise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from caseward.process.estimates import Prior
from caseward.scenarios.densities import Numbers, normal, total
from caseward.scenarios.measuring import Measurement

NODES, STEP = np.linspace(-4.5, 4.5, 61), 0.15
BELL = np.exp(-(NODES**2) / 2) / np.exp(-(NODES**2) / 2).sum()
FLAT = np.full(len(NODES), 1 / len(NODES))
# Kernels this wide, in steps, add up to a smooth curve.
KERNEL = 0.6

# Experts can be sure and wrong, so part of each prior is a wide tail around it. The tail
# leaves out "no move", since a scenario says that the feature moves, and doubts the opposite way.
TAIL_SHARE, TAIL_WIDTH, NO_MOVE, OPPOSITE = 0.6, 0.25, 0.15, 0.3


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


def as_stated(prior: Prior, measured: Measurement) -> Mixture:
    centre, width = measured.absolute(prior)
    if measured.scale.kind == "linear" and not prior.uniform:
        return conjugate(measured.claimed_move(prior), width / measured.scale.unit)
    return quadrature(centre, width, prior.uniform, measured.move_to)


def tail(claimed: float, width: float = TAIL_WIDTH) -> Mixture:
    centres = claimed + width * NODES
    gap = min(NO_MOVE, 0.7 * abs(claimed)) + 1e-9
    masses = BELL * -np.expm1(-np.square(np.square(centres / gap))) + 1e-12
    masses[centres * claimed < 0] *= OPPOSITE
    return Mixture(centres, np.full(len(NODES), width * KERNEL * STEP), masses / masses.sum())


def as_described(prior: Prior, measured: Measurement) -> Mixture:
    return as_stated(prior, measured).mixed_with(tail(measured.claimed_move(prior)), TAIL_SHARE)
