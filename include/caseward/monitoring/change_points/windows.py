"""Counts of traits over runs of consecutive cases."""

import numpy as np
from scipy import sparse

from caseward.monitoring.change_points.evidence import likelihood_ratio
from caseward.monitoring.change_points.traits import Traits

NARROWEST = 24
"""The fewest cases in a window."""
STEPS = 4
"""A window moves by this part of its width at a time."""
CHANCE_MEDIAN = 0.455
"""Of the likelihood ratio between independent cases: chi-squared with one degree of freedom."""


class Windows:
    """The cases in bins, so that any window's counts are one subtraction."""

    def __init__(self, traits: Traits, narrowest: float) -> None:
        cases = traits.has.shape[0]
        self.edges = np.append(np.arange(0, cases - 1, narrowest / STEPS).round(), cases).astype(np.int32)
        in_bin = sparse.csr_array((np.ones(cases, np.int32), np.arange(cases), np.insert(self.edges, 0, 0)))
        self._yes = (in_bin @ traits.has).toarray().cumsum(axis=0, dtype=np.int32)
        self._of = traits.out_of(self._yes, self.edges[:, None])

    def tally(self, first: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Per pair of edges and per trait, how many cases have it, and out of how many."""
        return self._yes[last] - self._yes[first], self._of[last] - self._of[first]


class Wander:
    """How much more than chance each trait moves in ordinary times.

    Cases that share a queue are not independent: as the backlog comes and goes, so do waits and
    the order of parallel work. The measure is the median ratio between adjacent windows.
    """

    def __init__(self, traits: Traits) -> None:
        cases = traits.has.shape[0]
        windows = Windows(traits, max(NARROWEST, cases / 128))
        self._timed = np.array([name in traits.seconds for name in traits.names])
        self._among = traits.among
        self._scales = []
        for width in (STEPS, 2 * STEPS, 4 * STEPS):
            if width == STEPS or windows.edges[min(width, len(windows.edges) - 1)] <= cases / 30:
                middle = np.arange(width, len(windows.edges) - width, width // STEPS)
                before, after = windows.tally(middle - width, middle), windows.tally(middle, middle + width)
                bounds = windows.edges[middle - width], windows.edges[middle + width]
                self._scales.append((*bounds, likelihood_ratio(*before, *after)))

    def factors(self, points: list[int]) -> np.ndarray:
        """Per trait, by how much to raise the threshold, if these points are real changes."""
        factors = np.ones(len(self._timed))
        for starts, stops, ratios in self._scales:
            quiet = np.searchsorted(points, starts, side="right") == np.searchsorted(points, stops)
            # A backlog can be cut into steps anywhere, so for durations no point is an excuse.
            for columns, rows in ((self._timed, np.ones_like(quiet)), (~self._timed, quiet)):
                if rows.sum() >= 8 * STEPS:
                    usual = np.median(ratios[np.ix_(rows, columns)], axis=0) / CHANCE_MEDIAN
                    factors[columns] = np.maximum(factors[columns], usual)
        # The columns of one duration are its quantiles, which wander together.
        together = np.ones(len(factors))
        np.maximum.at(together, self._among[self._timed], factors[self._timed])
        factors[self._timed] = together[self._among[self._timed]]
        # So few windows give up to about 2 by chance.
        return np.where(factors > 2, factors, 1)
