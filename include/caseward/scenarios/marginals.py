"""Marginal likelihoods of a move that is seen through normal noise. All densities are logarithms."""

from typing import Any

import numpy as np
from scipy.special import log_ndtr, ndtr

from caseward.process.estimates import Prior
from caseward.scenarios.measuring import Measurement

STEPS = np.linspace(-4.5, 4.5, 61)
NORMAL_MASSES = np.diff(ndtr(STEPS))

# Experts can be sure and wrong, so part of each prior is a wide tail around it. The tail
# leaves out "no move", since a scenario says that the feature moves, and doubts the opposite way.
TAIL_SHARE, TAIL_WIDTH, NO_MOVE, OPPOSITE = 0.6, 0.25, 0.15, 0.3
ANY_MOVE = 0.45


def normal(move: Any, centre: Any, variance: Any) -> Any:
    return -0.5 * ((move - centre) ** 2 / variance + np.log(2 * np.pi * variance))


def conjugate(move: Any, noise: Any, centre: float, spread: float) -> Any:
    """The closed form, for a prior that is normal on the scale of the move."""
    return normal(move, centre, noise + spread**2)


def quadrature(move: Any, noise: Any, edges: np.ndarray, masses: np.ndarray) -> Any:
    """For any prior, given as masses between edges.

    The noise is integrated exactly over each cell, so it may be far narrower or wider than a cell.
    """
    error = np.sqrt(noise)[..., None]
    distance = np.abs((edges[1:] + edges[:-1]) / 2 - np.asarray(move)[..., None]) / error
    half = np.maximum(np.abs(np.diff(edges)) / 2 / error, 1e-4)
    distance = np.minimum(distance, half + 1e3)
    near, far = log_ndtr(half - distance), log_ndtr(-half - distance)
    cells = near + np.log(-np.expm1(far - near) * (masses / masses.sum() + 1e-300) / (2 * half * error))
    return np.logaddexp.reduce(cells, axis=-1)


def as_stated(move: Any, noise: Any, prior: Prior, measured: Measurement) -> Any:
    centre, width = measured.absolute(prior)
    if prior.uniform:
        return quadrature(move, noise, measured.move_to(centre + width * STEPS / STEPS[-1]), np.diff(STEPS))
    if measured.scale.kind == "linear":
        return conjugate(move, noise, measured.move_to(centre), width / measured.scale.unit)
    return quadrature(move, noise, measured.move_to(centre + width * STEPS), NORMAL_MASSES)


def as_described(move: Any, noise: Any, prior: Prior, measured: Measurement) -> Any:
    """The stated prior together with its tail."""
    claimed = measured.move_to(measured.absolute(prior)[0])
    edges = claimed + TAIL_WIDTH * STEPS
    middles = (edges[1:] + edges[:-1]) / 2
    gap = min(NO_MOVE, abs(claimed) * 0.7) + 1e-9
    masses = NORMAL_MASSES * -np.expm1(-((middles / gap) ** 4)) * np.where(middles * claimed < 0, OPPOSITE, 1)
    return np.logaddexp(
        np.log(1 - TAIL_SHARE) + as_stated(move, noise, prior, measured),
        np.log(TAIL_SHARE) + quadrature(move, noise, edges, masses),
    )


def any_move(move: Any, noise: Any) -> Any:
    """A move that nobody described: Student's t with two degrees of freedom."""
    variance = ANY_MOVE**2 + noise
    return -1.5 * np.log(2 + move**2 / variance) - 0.5 * np.log(variance)
