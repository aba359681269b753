"""The tests: Kolmogorov-Smirnov for numbers, and a G-test for each share.

Both give a strength x that chance passes with a probability of about exp(-x/2) at most, so one
threshold serves them all.
"""

from dataclasses import dataclass

import numpy as np

from caseward.monitoring.change_points.evidence import evidence, likelihood_ratio, threshold
from caseward.monitoring.days import FEWEST_CASES, window_widths
from caseward.monitoring.drift.aspects import COLUMNS, FLOW
from caseward.monitoring.drift.watch import Lens, Watch

SMALLEST_DISTANCE = 0.1
"""Between two distribution functions, or between the shares of one of a category's many values."""


@dataclass(frozen=True)
class Shift:
    """A question of one aspect that moved, and the window in which it did."""

    aspect: int
    question: int
    lens: Lens
    width: int
    strength: float


@dataclass(frozen=True)
class Comparison:
    tests: int
    limit: float
    strongest: float
    shifts: list[Shift]
    """The clearest of each aspect that is past the limit, the strongest first."""
    passed: list[Shift]
    """All that are past the limit, at any age and in any window, the strongest first."""


def compare(watch: Watch, false_alarm: float) -> Comparison:
    """`false_alarm` is the chance that unchanged cases give any shift today."""
    owner = np.repeat(np.arange(len(watch.aspects)), np.diff([*watch.starts, len(watch.among)]))
    kinds = np.append("", np.array([aspect.kind for aspect in watch.aspects])[owner])
    fixed = np.append(False, np.array([aspect.first for aspect in watch.aspects])[owner])
    is_level = watch.among > 0
    is_bound = is_level & (kinds != "category")
    asked = is_level | np.isin(kinds, COLUMNS + FLOW)

    tests, looks = 0, []
    for lens in watch.lenses:
        yes = lens.reference[0]
        # The prediction has a reference of its own, which may hold more cases than the others'.
        of, wander = np.maximum(yes[watch.among], yes), wander_of(lens, watch.among)
        for width in window_widths(lens.recent[:, 0]):
            recent = lens.recent[-width:].sum(axis=0)
            recent_of = recent[watch.among]
            tested = asked & (np.minimum(of, recent_of) >= FEWEST_CASES) & ~(fixed & (lens.age > 0))
            gap = np.abs(yes / np.maximum(of, 1) - recent / np.maximum(recent_of, 1))
            tested &= (kinds != "prediction") | (lens.next_day - width >= watch.prediction_days.stop)
            # Chance passes a distance d under 2 exp(-2 n d²) of the time. The largest is the test's.
            kolmogorov_smirnov = 4 * of * recent_of / np.maximum(of + recent_of, 1) * gap**2
            strengths = np.where(is_bound, kolmogorov_smirnov, evidence(yes, of, recent, recent_of))
            matters = ~is_level | (gap >= SMALLEST_DISTANCE)
            looks.append((lens, width, tested * matters * strengths / wander))
            tests += int(np.sum(tested & ~is_bound)) + 2 * len(np.unique(watch.among[tested & is_bound]))

    limit = threshold(tests, false_alarm)
    passed = [
        Shift(int(owner[question - 1]), int(question), lens, width, float(strengths[question]))
        for lens, width, strengths in looks
        for question in np.flatnonzero(strengths > limit)
    ]
    passed.sort(key=lambda shift: -shift.strength)
    clearest: dict[int, Shift] = {}
    for shift in passed:
        clearest.setdefault(shift.aspect, shift)
    strongest = max((float(strengths.max()) for *_, strengths in looks), default=0.0)
    return Comparison(tests, float(limit), strongest, list(clearest.values()), passed)


def first_changed_day(watch: Watch, shift: Shift) -> int:
    """The day that best parts the cases that are like the reference from those that are not."""
    pair = [shift.question, watch.among[shift.question]]
    after = np.cumsum(shift.lens.recent[::-1, pair], axis=0)
    before = shift.lens.reference[0, pair] + after[-1] - after
    return shift.lens.next_day - 1 - int(likelihood_ratio(*before.T, *after.T).argmax())


def wander_of(lens: Lens, among: np.ndarray) -> np.ndarray:
    """How many times more than chance each share varied from day to day in the reference.

    The cases of one day share a queue and a shift of staff, and so say less than as many strangers.
    """
    yes, squares, days = lens.reference
    share, freedom = yes / np.maximum(yes[among], 1), np.maximum(days - 1, 1)
    factor = (squares - yes * share) / np.maximum(share * (1 - share), 1e-3) / freedom
    return np.where(factor > 1 + 3 * np.sqrt(2 / freedom), factor, 1)
