"""The ways in which accuracy can fail: against deployment, a limit or the baseline, and week after week."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from caseward.days import FEWEST_CASES, LONGEST_WINDOW, PLENTY_OF_CASES, WEEK, window_widths
from caseward.monitoring.accuracy import EVERYONE
from caseward.monitoring.accuracy.record import Record
from caseward.monitoring.accuracy.sums import SHAPE, Z_95, Figure, interval, named
from caseward.process.monitoring import Accuracy

SMALLEST_RISE, SMALLEST_STEP = 0.15, 0.02
"""A loss must rise by this part of itself to matter and, where yes is as common as no, by this much."""
LOST_SKILL, SMALLEST_SKILL = 1 / 3, 0.05
"""A skill must fall by this part of itself to matter, and by this much."""
LEAD_UP = 4 * WEEK


@dataclass(frozen=True)
class Fall:
    """One test, whether or not it found anything."""

    against: Literal["deployment", "limit", "falling", "baseline", "halved"]
    subgroup: str
    width: int
    before: float
    after: float
    """Losses; against a limit or halved, scores; against the baseline, skills."""
    cases: int
    z: float
    """In standard errors. It is 0 for a difference that is too small to matter."""


def falls(settings: Accuracy, record: Record) -> Iterator[Fall]:
    limit = settings.above if record.task == "regression" else settings.below
    for subgroup in record.cohorts:
        for width in window_widths(record.daily(subgroup).loss.cases):
            if limit is not None:
                yield from _past_limit(record, subgroup, width, limit)
            elif settings.falling_for is None:
                yield from _since_deployment(record, subgroup, width)
                yield from _lost_skill(record, subgroup, width)
                yield from _halved_f1(record, subgroup, width)
        if settings.falling_for:
            yield from _falling(record, subgroup, settings.falling_for.days // WEEK)


def first_bad_day(record: Record, fall: Fall) -> int:
    """The day from which the losses stand out most above what they were."""
    if fall.against != "deployment":
        return record.next_day - fall.width
    backwards = record.daily(fall.subgroup).loss[::-1][: 2 * fall.width]
    loss, predictions = np.cumsum(backwards.numerator), np.cumsum(backwards.denominator)
    excess = (loss - fall.before * predictions) / np.sqrt(np.maximum(predictions, 1))
    return record.next_day - 1 - int(excess.argmax())


def _since_deployment(record: Record, subgroup: str, width: int) -> Iterator[Fall]:
    """The held-out cohort is small, so the version's first cohorts in production are added to it."""
    daily, start = record.daily(subgroup).loss, record.next_day - width
    trial = next((trial for trial in reversed(record.trials) if trial.live_from <= start), record.trials[0])
    earlier = daily[:-width][-max(start - trial.live_from, LEAD_UP) :]
    earlier = earlier[: max(int(np.searchsorted(np.cumsum(earlier.cases), 2 * PLENTY_OF_CASES)), LEAD_UP)]
    before = Figure.of(np.append(named(trial.sums.get(subgroup, np.zeros(SHAPE))).loss, earlier))
    after = Figure.of(daily[-width:])
    if before and after and before.cases >= FEWEST_CASES:
        z = _rise(record, before, after) / np.sqrt(_overdispersion(earlier))
        yield Fall("deployment", subgroup, width, before.value, after.value, after.cases, float(z))


def _lost_skill(record: Record, subgroup: str, width: int) -> Iterator[Fall]:
    """A model that saves a tenth of the baseline's loss can lose it all, and its own loss hardly rise.

    Both are scored on the same cases, so the luck of the outcomes cancels out.
    """
    daily = record.daily(subgroup).skill
    earlier = daily[:-width][-LONGEST_WINDOW:]
    before, after = Figure.of(earlier), Figure.of(daily[-width:])
    if before and after and before.value > 0 and min(before.cases, after.cases) >= FEWEST_CASES:
        lost = before.value - after.value
        spread = max(figure.error**2 * figure.cases for figure in (before, after))
        error = (spread * (1 / before.cases + 1 / after.cases) * _overdispersion(earlier)) ** 0.5
        z = lost / max(error, 1e-6) * (lost >= max(LOST_SKILL * before.value, SMALLEST_SKILL))
        yield Fall("baseline", subgroup, width, before.value, after.value, after.cases, float(z))


def _halved_f1(record: Record, subgroup: str, width: int) -> Iterator[Fall]:
    """A rare outcome's loss rests on a few cases, and recalibration soon hides the wrong warnings."""
    daily = record.daily(subgroup).score
    earlier, latest = daily[:-width][-LONGEST_WINDOW:], daily[-width:]
    before, after = Figure.of(earlier), Figure.of(latest)
    if record.task == "binary" and before and after and after.value < before.value / 2:
        margins = before.value - interval("binary", earlier)[0], interval("binary", latest)[1] - after.value
        z = Z_95 * (before.value - after.value) / np.hypot(*margins)
        yield Fall("halved", subgroup, width, before.value, after.value, after.cases, float(z))


def _past_limit(record: Record, subgroup: str, width: int, limit: float) -> Iterator[Fall]:
    if score := Figure.of(record.daily(subgroup).score[-width:]):
        past = score.value - limit if record.task == "regression" else limit - score.value
        # A few cases that all fail have no spread, and are still only a few.
        error = max(score.error, (limit if record.task == "regression" else 1) / score.cases)
        yield Fall("limit", subgroup, width, limit, score.value, score.cases, max(past / error, 0))


def _falling(record: Record, subgroup: str, weeks: int) -> Iterator[Fall]:
    daily = record.daily(subgroup).loss[-(weeks + 1) * WEEK :]
    if len(daily) < (weeks + 1) * WEEK:
        return
    weekly = [figure for week in daily.reshape(-1, WEEK) if (figure := Figure.of(week))]
    if len(weekly) > weeks and min(weekly[0].cases, weekly[-1].cases) >= FEWEST_CASES:
        unbroken = all(later.value > earlier.value for earlier, later in pairwise(weekly))
        z = unbroken * _rise(record, weekly[0], weekly[-1])
        yield Fall("falling", subgroup, weeks * WEEK, weekly[0].value, weekly[-1].value, weekly[-1].cases, z)


def _rise(record: Record, before: Figure, after: Figure) -> float:
    """The z statistic of two losses."""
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
    daily = record.daily(EVERYONE)
    # F1's denominator counts each true and each predicted yes; that of the loss, each prediction.
    share = daily.score.denominator.sum() / 2 / max(daily.loss.denominator.sum(), 1)
    return SMALLEST_STEP * 4 * share * (1 - share)


def _overdispersion(daily: np.recarray) -> float:
    """How many times more the loss varied from day to day than its cases alone explain."""
    whole = Figure.of(daily)
    if np.count_nonzero(daily.cases) < WEEK or not whole or not whole.error:
        return 1.0
    residuals = daily.numerator - whole.value * daily.denominator
    return max(float(np.square(residuals).sum() / daily.denominator.sum() ** 2) / whole.error**2, 1.0)
