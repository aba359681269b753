"""Why a prediction is as high as it is, in the user's own column names."""

import re
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy import sparse

from caseward.days import figure
from caseward.models.features.column import column_of
from caseward.models.features.encoder import Encoder
from caseward.models.features.feature import FIRST, LATEST, Feature
from caseward.models.features.load import SIZE
from caseward.models.fit import Fit
from caseward.models.votes import Votes

MOST_REASONS = 3
SMALLEST_SHARE = 0.1
LONGEST_VALUE = 80
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
STATISTICS = {"sum": "total", "mean": "mean", "min": "lowest", "max": "highest"}


def top_reasons(shares: dict[Fit, float], votes: Votes, names: np.ndarray | None) -> list[list[str]]:
    """Per prefix, what most raises the probability of yes, the number, or its name in `names`."""
    columns = {column: name for fit in shares for column, name in fit.columns.items()}
    reasons: list[list[str]] = [[] for _ in range(len(votes.prefixes))]
    topics, weights = _topics_of(tuple(shares.items()))
    for rows, encoder in votes.in_parts(shares):
        matrix = _contributions(weights, len(topics), encoder, None if names is None else names[rows])
        matrix[:, [topic.column not in encoder.allowed for topic in topics]] = 0
        order = np.argsort(-matrix, axis=1, kind="stable")[:, :MOST_REASONS]
        strength = np.take_along_axis(matrix, order, axis=1)
        strong = strength > np.maximum(SMALLEST_SHARE * strength[:, :1], 1e-9)
        texts = np.full(order.shape, "", object)
        for index in np.unique(order[strong]):
            where = np.nonzero(strong & (order == index))
            texts[where] = _wording(topics[index], columns, encoder, where[0])
        reasons[rows] = [list(dict.fromkeys(filter(None, row))) for row in texts.tolist()]
    return reasons


def _topic(feature: Feature) -> Feature:
    if feature.kind == "ahead":
        return Feature("ahead")
    if feature.kind == "load":
        if feature.value.startswith((*SIZE, "joined")):
            return feature._replace(value="growth")
        if feature.column in ("", "activity"):
            return feature._replace(value="ended 7")
        # The pace of a value's queue is mostly a trait of that value.
        return Feature("is", feature.column, "", feature.position)
    # "Not low" and "not medium" are one reason: the value that the column does have.
    reads_value = feature.kind in ("is", "has", "number", "date")
    return Feature("is", feature.column, "", feature.position) if reads_value else feature


@lru_cache(maxsize=16)
def _topics_of(shares: tuple[tuple[Fit, float], ...]) -> tuple[list[Feature], dict[Fit, sparse.csr_array]]:
    """Per fit, features by topics: the weight with which each counts."""
    topics = list(dict.fromkeys(_topic(fit.features[index]) for fit, _ in shares for index in fit.used))
    index_of, weights = {topic: index for index, topic in enumerate(topics)}, {}
    for fit, share in shares:
        places = fit.used, [index_of[_topic(fit.features[index])] for index in fit.used]
        shape = len(fit.features), len(topics)
        weights[fit] = sparse.csr_array((np.full(len(fit.used), share, np.float32), places), shape)
    return topics, weights


def _contributions(
    weights: dict[Fit, sparse.csr_array], topics: int, encoder: Encoder, names: np.ndarray | None
) -> np.ndarray:
    total = np.zeros((len(encoder.prefixes), topics), np.float32)
    for fit, own in weights.items():
        output = np.zeros(len(total), int) if names is None else pd.Index(fit.names).get_indexer(names)
        fit.add_contributions(total, encoder, output, own)
    return total


def _wording(topic: Feature, columns: dict[str, str], encoder: Encoder, rows: np.ndarray) -> np.ndarray:
    name = columns.get(topic.column, "")
    if topic.kind == "ahead":
        return _time_ahead(columns, encoder, rows)
    if topic.kind == "is":
        column = column_of(encoder.history, topic.column)
        used, codes = np.unique(encoder.codes_at(column, topic.position)[rows], return_inverse=True)
        values = np.append(column.values.to_numpy(object), "empty")[used]
        # A whole number may be a code, and stays as it is written.
        if any(re.search("[.,]|[eE]-", value) for value in values):
            numbers = column.numbers[used]
            values[numbers % 1 > 0] = [figure(number) for number in numbers[numbers % 1 > 0]]
        verb = {LATEST: "is", FIRST: "began as"}.get(topic.position, f"at event {topic.position + 1} was")
        return np.array([f"{name} {verb} {value[:LONGEST_VALUE]}" for value in values], object)[codes]
    numbers, codes = np.unique(encoder.matrix([topic])[rows, 0], return_inverse=True)
    return np.array(list(map(_phrase(topic, name), numbers.tolist())), object)[codes]


def _time_ahead(columns: dict[str, str], encoder: Encoder, rows: np.ndarray) -> np.ndarray:
    """The horizon and the baseline come down to the time left or, without a deadline, to the age."""
    known = [Feature("indicator", value=name) for name in encoder.of_indicator]
    return _wording(next(iter(known), Feature("clock", value="age")), columns, encoder, rows)


def _phrase(topic: Feature, name: str) -> Callable[[float], str]:
    value = topic.value[:LONGEST_VALUE]
    if topic.kind == "clock":
        return CLOCK[value]
    if topic.kind == "function":
        return _phrase(Feature("indicator", value=topic.value.partition(":")[2]), name)
    if topic.kind == "load":
        where = f" at this {name}" if name else ""
        if value == "growth":
            return lambda growth: f"the queue{where} is {growth:.1f} times its usual length"
        return lambda rate: f"lately {min(rate, 1):.0%} of the open cases{where} end in a day"
    if topic.kind == "lately":
        return lambda n: f"{n:.0f} event{'' if n == 1 else 's'} in the last {value}d"
    if topic.kind == "since":
        return lambda seconds: (
            f"{_span(seconds)} since {value}" if seconds >= 0 else f"{name} was never {value}"
        )
    if topic.kind == "count":
        return lambda n: f"{name} was {value} {_times(n)}" if n else f"{name} was never {value}"
    subject = value.replace("_", " ") if topic.kind == "indicator" else f"{STATISTICS[topic.kind]} {name}"
    decimals = 2 if topic.kind == "indicator" else 9
    return lambda n: f"{subject} is {'empty' if np.isnan(n) else figure(round(n, decimals) + 0)}"


def _times(count: float) -> str:
    return "once" if count == 1 else f"{count:.0f} times"


def _span(seconds: float) -> str:
    unit, size = next((each for each in (("d", 86_400), ("h", 3_600)) if abs(seconds) >= each[1]), ("m", 60))
    return f"{round(seconds / size, 1):g}{unit}"


CLOCK: dict[str, Callable[[float], str]] = {
    "events": lambda count: f"{count:.0f} event{'' if count == 1 else 's'} so far",
    "age": lambda seconds: f"open for {_span(seconds)}",
    "gap": lambda seconds: f"{_span(seconds)} before the last event",
    "idle": lambda seconds: f"no event for {_span(seconds)}" if seconds else "an event just now",
    "weekday": lambda day: f"it is {WEEKDAYS[int(day)]}",
    "hour": lambda hour: f"the hour is {hour:02.0f}:00",
}
