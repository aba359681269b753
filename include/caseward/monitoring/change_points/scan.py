"""A likelihood-ratio scan over two adjacent windows, at several scales, narrowest first."""

from functools import cache
from itertools import pairwise

import numpy as np
from scipy import sparse

from caseward.days import DAY, WEEK
from caseward.monitoring.change_points.differences import Difference, differences
from caseward.monitoring.change_points.g_test import Proportions, critical_value, g_statistic, g_test
from caseward.monitoring.change_points.timeline import Timeline
from caseward.monitoring.change_points.traits import EVERY_CASE, Traits

NARROWEST = 24
"""The fewest cases in a window."""
STEPS = 4
"""A window moves by this part of its width at a time."""
CHANCE_MEDIAN = 0.455
"""Of the G statistic between independent cases: chi-squared with one degree of freedom."""
FEWEST_CASES = 2 * NARROWEST
MOST_WINDOWS = 256
FEWEST_WINDOWS = 16
LOCATING_TRAITS = 20


class Windows:
    """The cases in bins, so that any window's counts are one subtraction."""

    def __init__(self, traits: Traits, narrowest: float) -> None:
        cases = traits.has.shape[0]
        self.edges = np.append(np.arange(0, cases - 1, narrowest / STEPS).round(), cases).astype(np.int32)
        in_bin = sparse.csr_array((np.ones(cases, np.int32), np.arange(cases), np.insert(self.edges, 0, 0)))
        hits = (in_bin @ traits.has).toarray().cumsum(axis=0, dtype=np.int32)
        self._totals = traits.proportions(hits, self.edges[:, None])

    def count(self, first: np.ndarray, last: np.ndarray) -> Proportions:
        """A row per pair of edges, and a column per trait."""
        return self._totals[last] - self._totals[first]


class Overdispersion:
    """How much more than chance each trait moves in ordinary times.

    Cases that share a queue are not independent: as the backlog comes and goes, so do waits and
    the order of parallel work. The measure is the median G statistic between adjacent windows.
    """

    def __init__(self, traits: Traits) -> None:
        cases = traits.has.shape[0]
        windows = Windows(traits, max(NARROWEST, cases / 128))
        self._timed = np.array([name in traits.seconds for name in traits.names])
        self._timed_groups = traits.trials_column[self._timed]
        self._scales = []
        for width in (STEPS, 2 * STEPS, 4 * STEPS):
            if width == STEPS or windows.edges[min(width, len(windows.edges) - 1)] <= cases / 30:
                middle = np.arange(width, len(windows.edges) - width, width // STEPS)
                before, after = windows.count(middle - width, middle), windows.count(middle, middle + width)
                bounds = windows.edges[middle - width], windows.edges[middle + width]
                self._scales.append((*bounds, g_statistic(before, after)))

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
        # The columns of one duration are its quantiles, which move together.
        together = np.ones(len(factors))
        np.maximum.at(together, self._timed_groups, factors[self._timed])
        factors[self._timed] = together[self._timed_groups]
        # So few windows give up to about 2 by chance.
        return np.where(factors > 2, factors, 1)


def scan(timeline: Timeline, traits: Traits) -> list[int]:
    """The positions on the timeline at which the cases change. `traits` are in its order."""
    if len(timeline) < FEWEST_CASES:
        return []
    windows, overdispersion = Windows(traits, _narrowest_window(timeline)), Overdispersion(traits)
    # All scales together try at most twice as many places as the narrowest.
    limit = critical_value(2 * len(windows.edges) * len(traits.names))
    timed = [name in traits.seconds for name in traits.names]
    points = _candidates(traits, windows, limit * np.where(timed, overdispersion.factors([]), 1))
    while (kept := _confirmed(timeline, traits, points, limit * overdispersion.factors(points))) != points:
        points = kept

    limits, bounds = limit * overdispersion.factors(points), [0, *points, len(timeline)]
    for at in range(1, len(bounds) - 1):
        bounds[at] = _located(traits, bounds[at - 1], bounds[at], bounds[at + 1], limits)
    return [point for point in bounds[1:-1] if timeline.started_at[point] > timeline.warm_at]


def _narrowest_window(timeline: Timeline) -> float:
    """A whole number of weeks' cases where the log is long enough, so that weekends cancel out."""
    _, weekly = np.unique((timeline.started_at - timeline.started_at[0]) // (WEEK * DAY), return_counts=True)
    width = min(float(np.median(weekly)), len(timeline) / FEWEST_WINDOWS)
    return width * np.ceil(max(NARROWEST, len(timeline) / MOST_WINDOWS) / width)


def _candidates(traits: Traits, windows: Windows, limits: np.ndarray) -> list[int]:
    """Takes the clearest split of the narrowest scale that has one, then looks on either side of it."""
    edges = windows.edges
    found = []
    stretches = [(0, len(edges) - 1)]
    for first, last in stretches:
        width = STEPS
        while width <= last - first - STEPS:
            middle = np.arange(first + STEPS, last - STEPS + 1, width // STEPS)
            left, right = np.maximum(middle - width, first), np.minimum(middle + width, last)
            before, after = windows.count(left, middle), windows.count(middle, right)
            strengths = (g_test(before, after) / limits).max(axis=1)
            if strengths[best := strengths.argmax()] > 1:
                point = _located(traits, edges[left[best]], edges[middle[best]], edges[right[best]], limits)
                found.append(point)
                split = int(np.searchsorted(edges, point))
                stretches += [(first, split - int(edges[split] > point)), (split, last)]
                break
            width *= 2
    return sorted(set(found))


def _located(traits: Traits, start: int, near: int, stop: int, limits: np.ndarray) -> int:
    """The likeliest single case for the change near this one, by the traits that show it best."""
    strengths = g_test(traits.count(slice(start, near)), traits.count(slice(near, stop))) / limits
    columns = np.argsort(-strengths, kind="stable")[:LOCATING_TRAITS]
    columns = columns[strengths[columns] >= strengths.max() / 2]
    has, trials_column = traits.has[start:stop], traits.trials_column[columns]
    applies = np.where(trials_column == EVERY_CASE, 1, has[:, trials_column].toarray())
    so_far = Proportions(has[:, columns].toarray().cumsum(axis=0), applies.cumsum(axis=0))
    return int(start + 1 + g_statistic(so_far[:-1], so_far[-1] - so_far[:-1]).sum(axis=1).argmax())


def _confirmed(timeline: Timeline, traits: Traits, candidates: list[int], limits: np.ndarray) -> list[int]:
    """Those that lie between stretches which differ as wholes.

    One change reaches the cases under way at different stages, so two points that are closer than
    a case is long are one, and the weaker goes.
    """

    @cache
    def between(start: int, point: int, stop: int) -> list[Difference]:
        return differences(traits, slice(start, point), slice(point, stop), limits)

    case_length = np.median(timeline.durations)
    points = [0, *candidates, len(timeline)]
    while True:
        strength = {
            point: max((found.strength for found in between(start, point, stop)), default=0)
            for start, point, stop in zip(points, points[1:], points[2:], strict=False)
        }
        doubtful = [point for point in strength if not strength[point]]
        for pair in pairwise(strength):
            if timeline.started_at[pair[1]] - timeline.started_at[pair[0]] <= case_length:
                doubtful += pair
        if not doubtful:
            return points[1:-1]
        points.remove(min(doubtful, key=strength.__getitem__))
