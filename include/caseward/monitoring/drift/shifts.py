"""The tests: Kolmogorov-Smirnov for numbers, and a G-test for each share.

Both give a strength x that chance passes with a probability of about exp(-x/2) at most, so one
threshold serves them all.
"""

from dataclasses import dataclass

import numpy as np

from caseward.days import FEWEST_CASES, window_widths
from caseward.monitoring.change_points.evidence import evidence, likelihood_ratio, threshold
from caseward.monitoring.drift.features import COLUMNS, FLOW
from caseward.monitoring.drift.monitor import AgeSlice, DriftMonitor

SMALLEST_DISTANCE = 0.1
"""Between two distribution functions, or between the shares of one of a category's many values."""


@dataclass(frozen=True)
class Shift:
    """A question of one aspect that moved, and the window in which it did."""

    feature: int
    question: int
    age_slice: AgeSlice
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


def compare(monitor: DriftMonitor, false_alarm: float) -> Comparison:
    """`false_alarm` is the chance that unchanged cases give any shift today."""
    owner = np.repeat(np.arange(len(monitor.features)), np.diff([*monitor.starts, len(monitor.among)]))
    kinds = np.append("", np.array([feature.kind for feature in monitor.features])[owner])
    fixed = np.append(False, np.array([feature.first for feature in monitor.features])[owner])
    is_level = monitor.among > 0
    is_bound = is_level & (kinds != "category")
    asked = is_level | np.isin(kinds, COLUMNS + FLOW)

    tests, looks = 0, []
    for age_slice in monitor.slices:
        yes = age_slice.reference[0]
        # The prediction has a reference of its own, which may hold more cases than the others'.
        of, overdispersion = np.maximum(yes[monitor.among], yes), overdispersion_of(age_slice, monitor.among)
        for width in window_widths(age_slice.recent[:, 0]):
            recent = age_slice.recent[-width:].sum(axis=0)
            recent_of = recent[monitor.among]
            tested = asked & (np.minimum(of, recent_of) >= FEWEST_CASES) & ~(fixed & (age_slice.age > 0))
            gap = np.abs(yes / np.maximum(of, 1) - recent / np.maximum(recent_of, 1))
            tested &= (kinds != "prediction") | (age_slice.next_day - width >= monitor.prediction_days.stop)
            # Chance passes a distance d under 2 exp(-2 n d²) of the time. The largest is the test's.
            kolmogorov_smirnov = 4 * of * recent_of / np.maximum(of + recent_of, 1) * gap**2
            strengths = np.where(is_bound, kolmogorov_smirnov, evidence(yes, of, recent, recent_of))
            matters = ~is_level | (gap >= SMALLEST_DISTANCE)
            looks.append((age_slice, width, tested * matters * strengths / overdispersion))
            tests += int(np.sum(tested & ~is_bound)) + 2 * len(np.unique(monitor.among[tested & is_bound]))

    limit = threshold(tests, false_alarm)
    passed = [
        Shift(int(owner[question - 1]), int(question), age_slice, width, float(strengths[question]))
        for age_slice, width, strengths in looks
        for question in np.flatnonzero(strengths > limit)
    ]
    passed.sort(key=lambda shift: -shift.strength)
    clearest: dict[int, Shift] = {}
    for shift in passed:
        clearest.setdefault(shift.feature, shift)
    strongest = max((float(strengths.max()) for *_, strengths in looks), default=0.0)
    return Comparison(tests, float(limit), strongest, list(clearest.values()), passed)


def first_changed_day(monitor: DriftMonitor, shift: Shift) -> int:
    """The day that best parts the cases that are like the reference from those that are not."""
    pair = [shift.question, monitor.among[shift.question]]
    after = np.cumsum(shift.age_slice.recent[::-1, pair], axis=0)
    before = shift.age_slice.reference[0, pair] + after[-1] - after
    return shift.age_slice.next_day - 1 - int(likelihood_ratio(*before.T, *after.T).argmax())


def overdispersion_of(age_slice: AgeSlice, among: np.ndarray) -> np.ndarray:
    """How many times more than chance each share varied from day to day in the reference.

    The cases of one day share a queue and a shift of staff, and so say less than as many strangers.
    """
    yes, squares, days = age_slice.reference
    share, freedom = yes / np.maximum(yes[among], 1), np.maximum(days - 1, 1)
    factor = (squares - yes * share) / np.maximum(share * (1 - share), 1e-3) / freedom
    return np.where(factor > 1 + 3 * np.sqrt(2 / freedom), factor, 1)
