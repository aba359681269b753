"""A shift as a person would say it."""

import numpy as np
import pandas as pd

from caseward.days import DAY, figure, span_in_words
from caseward.monitoring.drift.features import FLOW, MonitoredFeature, is_new, numbers_of
from caseward.monitoring.observations import Observations

PLACES = {0.5: "typically", 0.75: "at its upper quartile", 0.25: "at its lower quartile"}
MOST_NAMED = 3


def in_words(
    feature: MonitoredFeature,
    level: int,
    before: float,
    after: float,
    seen: Observations,
    is_recent: np.ndarray,
) -> str:
    """`level` is the counter's place among the feature's levels, and -1 for that of having it at all."""
    shares = f"{after:.0%} of cases, usually {before:.0%}"
    age = float(np.max(seen.age))
    if feature.kind in FLOW:
        return f"{feature.subject} {f'within {span_in_words(age)}' if age else 'as the first step'}: {shares}"
    if level < 0:
        return f"{feature.subject} is missing in {shares}"
    if feature.kind != "category":
        bounded = f"{feature.subject} is {bound_in_words(feature, feature.levels[level])} in {shares}"
        return _typical_move(feature, numbers_of(feature, seen), is_recent, after < before) or bounded
    texts = seen.texts(feature.names[0], feature.first)
    recent = pd.Series(
        texts[is_recent & is_new(feature, texts) & ~pd.Index(texts, object).isin(texts[~is_recent])]
    )
    counts = recent.value_counts()
    names = ", ".join(f"'{name}'" for name in counts.index[:MOST_NAMED])
    if level < len(feature.levels):
        instead = (
            f"; new: {names}"
            if before > after and len(recent) > (before - after) * is_recent.sum() / 2
            else ""
        )
        return f"{feature.subject} is '{feature.levels[level]}' in {shares}{instead}"
    more = f" and {len(counts) - MOST_NAMED:,} more" * (len(counts) > MOST_NAMED)
    return f"{feature.subject} has {f'new values ({names}{more})' if names else 'a rare value'} in {shares}"


def bound_in_words(feature: MonitoredFeature, level: float) -> str:
    """A bound just below a common value would be written as that value."""
    is_floor = np.nextafter(level, np.inf) in feature.levels
    return f"{'under' if is_floor else 'up to'} {_amount(feature, level)}"


def _typical_move(
    feature: MonitoredFeature, numbers: np.ndarray, is_recent: np.ndarray, rose: bool
) -> str | None:
    """By the median, or by a quartile where only that moved."""
    samples = [numbers[rows & ~np.isnan(numbers)] for rows in (~is_recent, is_recent)]
    for quantile, place in PLACES.items() if all(map(len, samples)) else ():
        old, new = (float(np.quantile(each, quantile, method="lower")) for each in samples)
        if (new > old) == rose and _amount(feature, old) != _amount(feature, new):
            move = f"{'rose' if rose else 'fell'} from {_amount(feature, old)} to {_amount(feature, new)}"
            if quantile == 0.5:
                return f"the typical {feature.subject.removeprefix('the ')} {move}"
            return f"{feature.subject} {move} {place}"
    return None


def _amount(feature: MonitoredFeature, number: float) -> str:
    return span_in_words(number * DAY) if feature.kind == "wait" else figure(number)
