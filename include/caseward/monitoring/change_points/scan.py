"""A likelihood-ratio scan over two adjacent windows, at several scales, narrowest first."""

from functools import cache
from itertools import pairwise

import numpy as np

from caseward.monitoring.change_points.differences import Difference, differences, tally
from caseward.monitoring.change_points.evidence import evidence, likelihood_ratio, threshold
from caseward.monitoring.change_points.timeline import Timeline
from caseward.monitoring.change_points.traits import EVERY_CASE, Traits
from caseward.monitoring.change_points.windows import NARROWEST, STEPS, Wander, Windows

WEEK = 7 * 86_400
FEWEST_CASES = 2 * NARROWEST
MOST_WINDOWS = 256
FEWEST_WINDOWS = 16
LOCATING_TRAITS = 20


def scan(timeline: Timeline, traits: Traits) -> list[int]:
    """The positions on the timeline at which the cases change. `traits` are in its order."""
    if len(timeline) < FEWEST_CASES:
        return []
    windows, overdispersion = Windows(traits, _narrowest_window(timeline)), Wander(traits)
    # All scales together try at most twice as many places as the narrowest.
    limit = threshold(2 * len(windows.edges) * len(traits.names))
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
    _, weekly = np.unique((timeline.started_at - timeline.started_at[0]) // WEEK, return_counts=True)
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
            strengths = (evidence(*windows.tally(left, middle), *windows.tally(middle, right)) / limits).max(
                axis=1
            )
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
    strengths = evidence(*tally(traits, slice(start, near)), *tally(traits, slice(near, stop))) / limits
    columns = np.argsort(-strengths, kind="stable")[:LOCATING_TRAITS]
    columns = columns[strengths[columns] >= strengths.max() / 2]
    has, among = traits.has[start:stop], traits.among[columns]
    yes = has[:, columns].toarray().cumsum(axis=0)
    of = np.where(among == EVERY_CASE, 1, has[:, among].toarray()).cumsum(axis=0)
    ratios = likelihood_ratio(yes[:-1], of[:-1], yes[-1] - yes[:-1], of[-1] - of[:-1])
    return int(start + 1 + ratios.sum(axis=1).argmax())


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
