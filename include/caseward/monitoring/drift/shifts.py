"""Two-sample tests of recent cases against the reference, the cases that the model learned from.

Numbers get the Kolmogorov-Smirnov test on a sliding window, as in Leest et al., Expert-Driven Monitoring
of Operational ML Models (2024). Categories, missing values and control flow get the G-test.

Chance passes either statistic x with a probability of about exp(-x/2) at most, so one critical value
serves both. Recent cases are compared at several ages and over several spans: a short span catches a
sudden change, and a long one a slow change. All these tests share one false-alarm rate (Bonferroni).
"""

from dataclasses import dataclass

import numpy as np

from caseward.days import FEWEST_CASES, window_widths
from caseward.monitoring.change_points.g_test import Proportions, critical_value, g_statistic, g_test
from caseward.monitoring.drift.features import COLUMNS, FLOW, MonitoredFeature
from caseward.monitoring.drift.monitor import AgeSlice, DriftMonitor

SMALLEST_DISTANCE = 0.1
"""Between two distribution functions, or between the shares of one of a category's many values."""


@dataclass(frozen=True)
class Shift:
    """A counter that moved, in cases of one age."""

    feature: MonitoredFeature
    counter: int
    age_slice: AgeSlice
    strength: float
    """The test statistic, over its overdispersion."""


@dataclass(frozen=True)
class Comparison:
    tests: int
    limit: float
    """The critical value."""
    strongest: float
    passed: list[Shift]
    """All that are past the limit, at any age and in any window, the strongest first."""


def compare(monitor: DriftMonitor, false_alarm: float) -> Comparison:
    """`false_alarm` is the chance that unchanged cases give any shift today."""
    tests, found = 0, []
    for age_slice in monitor.slices:
        for width in window_widths(age_slice.cases_per_day):
            count, strengths = _test_window(monitor, age_slice, width)
            tests += count
            found += [
                Shift(monitor.counters.feature(counter), counter, age_slice, float(strengths[counter]))
                for counter in np.flatnonzero(strengths).tolist()
            ]
    found.sort(key=lambda shift: -shift.strength)
    limit = critical_value(tests, false_alarm)
    passed = [shift for shift in found if shift.strength > limit]
    return Comparison(tests, limit, found[0].strength if found else 0.0, passed)


def kolmogorov_smirnov(a: Proportions, b: Proportions) -> np.ndarray:
    """4nd² for the distance d between two distribution functions, at each bound. The largest is the test's.

    Chance passes d under 2 exp(-2nd²) of the time. scipy's `ks_2samp` needs rows, and only counts are kept.
    """
    n = a.trials * b.trials / np.maximum(a.trials + b.trials, 1)
    return 4 * n * (a.share - b.share) ** 2


def overdispersion(monitor: DriftMonitor, age_slice: AgeSlice) -> np.ndarray:
    """Pearson's chi-squared between the reference's days, over its degrees of freedom; 1 if that is chance.

    The cases of one day share a queue and a shift of staff, and so say less than as many strangers.
    """
    hits, squares, days = age_slice.reference
    share, freedom = monitor.counters.proportions(hits).share, np.maximum(days - 1, 1)
    factor = (squares - hits * share) / np.maximum(share * (1 - share), 1e-3) / freedom
    return np.where(factor > 1 + 3 * np.sqrt(2 / freedom), factor, 1)


def first_changed_day(monitor: DriftMonitor, shift: Shift) -> int:
    """The maximum-likelihood change point: the day that best parts the old kind of case from the new."""
    age_slice, proportions = shift.age_slice, monitor.counters.proportions
    after = proportions(np.cumsum(age_slice.recent[::-1], axis=0))[:, shift.counter]
    before = proportions(age_slice.reference.hits)[shift.counter] + after[-1] - after
    return age_slice.next_day - 1 - int(g_statistic(before, after).argmax())


def _test_window(monitor: DriftMonitor, age_slice: AgeSlice, width: int) -> tuple[int, np.ndarray]:
    """The number of tests on the last `width` days, and each counter's strength; 0 where it is no shift."""
    counters = monitor.counters
    reference = counters.proportions(age_slice.reference.hits)
    recent = counters.proportions(age_slice.recent[-width:].sum(axis=0))
    has_cases = np.minimum(reference.trials, recent.trials) >= FEWEST_CASES
    tested = has_cases & _eligible(monitor, age_slice, width)
    matters = ~counters.is_level | (np.abs(reference.share - recent.share) >= SMALLEST_DISTANCE)

    is_bound = counters.is_level & (counters.kinds != "category")
    statistics = np.where(is_bound, kolmogorov_smirnov(reference, recent), g_test(reference, recent))
    # A number's bounds are one two-sided test together, which counts as two.
    tests = np.sum(tested & ~is_bound) + 2 * len(np.unique(counters.owners[tested & is_bound]))
    return int(tests), tested * matters * statistics / overdispersion(monitor, age_slice)


def _eligible(monitor: DriftMonitor, age_slice: AgeSlice, width: int) -> np.ndarray:
    counters = monitor.counters
    # Whether a case has a wait at all is already tested as control flow.
    eligible = counters.is_level | np.isin(counters.kinds, COLUMNS + FLOW)
    if age_slice.age > 0:  # What is read at the first event is the same at every age.
        eligible &= ~counters.at_first_event
    if age_slice.next_day - width < monitor.prediction_days.stop:  # The window overlaps their reference.
        eligible &= counters.kinds != "prediction"
    return eligible
