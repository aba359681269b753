"""Waits in cases that are still open. Only the short ones have ended, so they are right-truncated.

The distribution comes from Lynden-Bell's product-limit estimator (1971). A slow-down is one factor on
all waits, as in an accelerated failure time model, and is estimated by ranks.
"""

from typing import NamedTuple

import numpy as np

FACTORS = np.exp(np.linspace(-3, 3, 121))
WELL_SEEN = 0.5
"""A wait tells something if it had the time to be longer than this share of the usual ones."""


class Waits(NamedTuple):
    """Per case; NaN where it has had no such wait."""

    length: np.ndarray
    longest: np.ndarray
    """The greatest length that could have been seen by now."""

    @property
    def ended(self) -> np.ndarray:
        return ~np.isnan(self.length)


class Distribution:
    def __init__(self, waits: Waits) -> None:
        lengths, longest = np.sort(waits.length[waits.ended]), np.sort(waits.longest[waits.ended])
        self.values, ties = np.unique(lengths, return_counts=True)
        at_risk = np.cumsum(ties) - np.searchsorted(longest, self.values)
        # An empty risk set would put all the weight on the longer waits.
        steps = np.maximum(1 - ties / np.maximum(at_risk, np.sqrt(len(lengths))), 1e-3)
        self.cumulative = np.append(np.cumprod(steps[::-1])[::-1], 1.0)
        self.cumulative[0] = 0

    def share_up_to(self, lengths: np.ndarray) -> np.ndarray:
        return self.cumulative[np.searchsorted(self.values, lengths, "right")]

    def ranks(self, waits: Waits, factor: float) -> np.ndarray:
        """Among the waits that could have been seen. Uniform, if these are `factor` times the usual."""
        lengths = waits.length / factor
        below = self.cumulative[np.searchsorted(self.values, lengths)]
        return (below + self.share_up_to(lengths)) / 2 / self.share_up_to(waits.longest / factor).clip(1e-9)

    def completed(self, waits: Waits, factor: float) -> np.ndarray:
        """As they would be if all had had time: each keeps its rank. NaN for those that had too little."""
        ranks, seen = self.ranks(waits, factor), self.share_up_to(waits.longest / factor)
        usual = self.values[np.searchsorted(self.cumulative[1:], ranks).clip(max=len(self.values) - 1)]
        lengths = np.where(seen < 1, np.fmax(factor * usual, waits.length), waits.length)
        return np.where(waits.ended & (seen >= WELL_SEEN), lengths, np.nan)


def untruncated(before: Waits, after: Waits) -> tuple[np.ndarray, np.ndarray]:
    """Both samples, in a form whose means can be compared."""
    if not (before.ended.any() and after.ended.any()):
        return before.length, after.length
    usual = Distribution(before)
    ended = Waits(*(each[after.ended] for each in after))
    told = Waits(*(each[usual.share_up_to(ended.longest) >= WELL_SEEN] for each in ended))
    if not len(told.length):
        return usual.completed(before, 1), np.full(len(after.length), np.nan)
    # Of the factors that fit as well as any, the nearest to 1.
    misfit = np.array([abs(usual.ranks(told, factor).mean() - 0.5) for factor in FACTORS])
    factor = FACTORS[np.argmin(misfit + 1e-3 * np.abs(np.log(FACTORS)))]
    return usual.completed(before, 1), usual.completed(after, factor)
