"""Arithmetic on probability densities. All densities here and in the callers are logarithms.

With scipy's `norm`, `t` and `logsumexp` in place of these formulas, an identification takes 44 ms, not 15.
"""

import numpy as np

Numbers = np.ndarray | float
ANY_MOVE = 0.45


def normal(move: Numbers, centre: Numbers, variance: Numbers) -> np.ndarray:
    return np.asarray(-0.5 * (np.square(move - centre) / variance + np.log(2 * np.pi * variance)))


def any_move(move: Numbers, noise: Numbers) -> np.ndarray:
    """A move that nobody described: Student's t with two degrees of freedom."""
    variance = ANY_MOVE**2 + noise
    return np.asarray(-1.5 * np.log(2 + np.square(move) / variance) - 0.5 * np.log(variance))


def either(usual: Numbers, rare: Numbers, chance: Numbers) -> np.ndarray:
    """`rare` holds with this chance, and otherwise `usual`."""
    return np.logaddexp(np.log1p(-chance) + usual, np.log(chance) + rare)


def total(densities: np.ndarray) -> np.ndarray:
    """The sum of the alternatives along the last axis."""
    return np.logaddexp.reduce(densities, axis=-1)


def average(densities: np.ndarray) -> np.ndarray:
    return total(densities) - np.log(max(densities.shape[-1], 1))
