"""The three ways in which accuracy can fail: against deployment, against a limit, and week after week."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from caseward.days import FEWEST_CASES, PLENTY_OF_CASES, WEEK, window_widths
from caseward.monitoring.accuracy import EVERYONE
from caseward.monitoring.accuracy.record import Record
from caseward.monitoring.accuracy.sums import LOSS, SCORE, SHAPE, Figure
from caseward.process.monitoring import Accuracy

SMALLEST_RISE, SMALLEST_STEP = 0.15, 0.02
"""A loss must rise by this part of itself to matter and, where yes is as common as no, by this much."""
LEAD_UP = 4 * WEEK


@dataclass(frozen=True)
class Fall:
    """One test, whether or not it found anything."""

    against: Literal["deployment", "limit", "falling"]
    subgroup: str
    width: int
    before: float
    after: float
    """Losses; against a limit, scores."""
    cases: int
    z: float
    """In standard errors. It is 0 for a difference that is too small to matter."""


def falls(settings: Accuracy, record: Record) -> Iterator[Fall]:
    limit = settings.above if record.task == "regression" else settings.below
    for subgroup, days in record.cohorts.items():
        for width in window_widths(days[:, LOSS, 0]):
            if limit is not None:
                yield from _past_limit(record, subgroup, width, limit)
            elif settings.falling_for is None:
                yield from _since_deployment(record, subgroup, width)
        if settings.falling_for:
            yield from _falling(record, subgroup, settings.falling_for.days // WEEK)


def first_bad_day(record: Record, fall: Fall) -> int:
    """The day from which the losses stand out most above what they were."""
    if fall.against != "deployment":
        return record.next_day - fall.width
    _, a, b = np.cumsum(record.cohorts[fall.subgroup][: -2 * fall.width - 1 : -1, LOSS, :3], axis=0).T
    return record.next_day - 1 - int(np.argmax((a - fall.before * b) / np.sqrt(np.maximum(b, 1))))


def _since_deployment(record: Record, subgroup: str, width: int) -> Iterator[Fall]:
    """The held-out cohort is small, so the version's first cohorts in production are added to it."""
    days, start = record.cohorts[subgroup][:, LOSS], record.next_day - width
    trial = next((trial for trial in reversed(record.trials) if trial.live_from <= start), record.trials[0])
    earlier = days[:-width][-max(start - trial.live_from, LEAD_UP) :]
    earlier = earlier[: max(int(np.searchsorted(np.cumsum(earlier[:, 0]), 2 * PLENTY_OF_CASES)), LEAD_UP)]
    before = Figure.of(trial.sums.get(subgroup, np.zeros(SHAPE))[LOSS] + earlier.sum(axis=0))
    after = Figure.of(days[-width:].sum(axis=0))
    if before and after and before.cases >= FEWEST_CASES:
        z = _rise(record, before, after) / np.sqrt(_overdispersion(earlier))
        yield Fall("deployment", subgroup, width, before.value, after.value, after.cases, float(z))


def _past_limit(record: Record, subgroup: str, width: int, limit: float) -> Iterator[Fall]:
    if score := Figure.of(record.cohorts[subgroup][-width:, SCORE].sum(axis=0)):
        past = score.value - limit if record.task == "regression" else limit - score.value
        # A few cases that all fail have no spread, and are still only a few.
        error = max(score.error, (limit if record.task == "regression" else 1) / score.cases)
        yield Fall("limit", subgroup, width, limit, score.value, score.cases, max(past / error, 0))


def _falling(record: Record, subgroup: str, weeks: int) -> Iterator[Fall]:
    days = record.cohorts[subgroup][-(weeks + 1) * WEEK :, LOSS]
    if len(days) < (weeks + 1) * WEEK:
        return
    weekly = [figure for week in days.reshape(weeks + 1, WEEK, -1) if (figure := Figure.of(week.sum(axis=0)))]
    if len(weekly) > weeks and min(weekly[0].cases, weekly[-1].cases) >= FEWEST_CASES:
        unbroken = all(later.value > earlier.value for earlier, later in pairwise(weekly))
        z = unbroken * _rise(record, weekly[0], weekly[-1])
        yield Fall("falling", subgroup, weeks * WEEK, weekly[0].value, weekly[-1].value, weekly[-1].cases, z)


def _rise(record: Record, before: Figure, after: Figure) -> float:
    rise = after.value - before.value
    if rise <= max(SMALLEST_RISE * before.value, _smallest_step(record)):
        return 0.0
    # A small cohort that was lucky also understates its own spread, so the larger spread counts.
    spread = max(figure.error**2 * figure.cases for figure in (before, after))
    return rise / max(spread * (1 / before.cases + 1 / after.cases), 1e-12) ** 0.5


def _smallest_step(record: Record) -> float:
    """The rarer an outcome, the lower the Brier score of a model that knows nothing."""
    if record.task != "binary":
        return 0 if record.task == "regression" else SMALLEST_STEP
    sums = record.cohorts[EVERYONE].sum(axis=0)
    # F1's denominator counts each true and each predicted yes; that of the loss, each prediction.
    share = sums[SCORE, 2] / 2 / max(sums[LOSS, 2], 1)
    return SMALLEST_STEP * 4 * share * (1 - share)


def _overdispersion(days: np.ndarray) -> float:
    """How many times more the loss varied from day to day than its cases alone explain."""
    days, whole = days[days[:, 0] > 0], Figure.of(days.sum(axis=0))
    if len(days) < WEEK or not whole or not whole.error:
        return 1.0
    between = np.square(days[:, 1] - whole.value * days[:, 2]).sum() / days[:, 2].sum() ** 2
    return max(float(between) / whole.error**2, 1.0)
