"""What is compared. Each aspect of a case is a few yes/no questions, so that counts are all it keeps."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from caseward.features import needed_columns
from caseward.features.feature import LATEST
from caseward.features.survey import Survey
from caseward.monitoring.observations import Observations
from caseward.process import Process
from caseward.process.features import Features

Kind = Literal["number", "category", "wait", "events", "prediction", "activity", "repeat", "order"]
COLUMNS, FLOW = ("number", "category"), ("activity", "repeat", "order")
QUANTILES = np.arange(1, 20) / 20
RAREST = 0.02
MOST_VALUES, MOST_WAITS, MOST_TRAITS = 20, 10, 300


class Aspect(NamedTuple):
    """Its first question is whether a case has it at all. Each of its levels is one more."""

    kind: Kind
    names: list[str]
    """A column, or one or two activities."""
    levels: list
    """A category's common values, or the bounds that a number may stay within."""
    first: bool = False
    """Whether the column is read at a case's first event."""

    @property
    def subject(self) -> str:
        name = " directly followed by ".join(f"'{name}'" for name in self.names)
        return {
            "wait": f"the wait before {name}",
            "events": "the number of events",
            "prediction": "the prediction",
            "repeat": f"repeating {name}",
        }.get(self.kind, name)


def watched_columns(process: Process, features: Features, others: Iterable[str] = ()) -> dict[str, bool]:
    """The attributes that a model reads, then any others. Of each, whether it is read at the first event."""
    named = needed_columns(process.model_copy(update={"features": features}))
    known = set(map(process.columns.in_frame, named))
    added = {column: False for column in others if process.columns.in_frame(column) not in known}
    return {column: column not in features.event for column in named} | added


def aspects_of(sample: Observations, columns: dict[str, bool]) -> list[Aspect]:
    """`columns` says of each whether it is read at the first event."""
    shares = sample.flow.has.sum(axis=0) / max(len(sample.cases), 1)
    commonest = np.argsort(-shares, kind="stable")[:MOST_TRAITS]
    traits = [sample.flow.names[at] for at in commonest if shares[at] >= RAREST]
    activities = [trait.activities[0] for trait in traits if trait.kind == "activity"]
    waits = (Aspect("wait", [activity], _bounds(sample.wait(activity))) for activity in activities)
    return [
        *(_column(sample, column, first) for column, first in columns.items()),
        *(Aspect(trait.kind, list(trait.activities), []) for trait in traits),
        *[wait for wait in waits if wait.levels][:MOST_WAITS],
        Aspect("events", [], _bounds(sample.events)),
        Aspect("prediction", [], _bounds(sample.prediction)),
    ]


def answers(aspects: list[Aspect], seen: Observations) -> np.ndarray:
    """A row per case. Column 0 is always yes, and so counts the cases; then each aspect's questions."""
    column_of: dict[tuple, int] = {
        (trait.kind, *trait.activities): at for at, trait in enumerate(seen.flow.names)
    }
    # Column -1 answers for the traits that none of these cases has.
    flow: np.ndarray = np.column_stack(
        [seen.flow.has.astype(bool).toarray(), np.zeros(len(seen.cases), bool)]
    )
    parts = [np.ones(len(seen.cases), bool)]
    for aspect in aspects:
        if aspect.kind in FLOW:
            parts.append(flow[:, column_of.get((aspect.kind, *aspect.names), -1)])
        elif aspect.kind == "category":
            texts = seen.texts(aspect.names[0], aspect.first)
            parts += [pd.notna(texts), texts[:, None] == np.array(aspect.levels, object)]
        else:
            numbers = _numbers(aspect, seen)
            parts += [~np.isnan(numbers), numbers[:, None] <= np.array(aspect.levels)]
    return np.column_stack(parts)


def _numbers(aspect: Aspect, seen: Observations) -> np.ndarray:
    if aspect.kind == "number":
        return seen.numbers(aspect.names[0], aspect.first)
    if aspect.kind == "wait":
        return seen.wait(aspect.names[0])
    return seen.events if aspect.kind == "events" else seen.prediction


def _column(sample: Observations, column: str, first: bool) -> Aspect:
    columns = sample.process.columns
    survey = Survey(
        sample.history, columns.in_frame(column), np.flatnonzero(sample.seen), columns.time_format
    )
    if survey.is_numeric:
        return Aspect("number", [column], _bounds(sample.numbers(column, first)), first)
    # Dates move with the calendar, so of them it is only asked whether they are there.
    if any(feature.kind == "date" for feature in survey.reading(LATEST)):
        return Aspect("category", [column], [], first)
    shares = pd.Series(sample.texts(column, first)).value_counts(normalize=True)[:MOST_VALUES]
    return Aspect("category", [column], shares.index[shares >= RAREST].tolist(), first)


def _bounds(numbers: np.ndarray) -> list[float]:
    known = numbers[~np.isnan(numbers)]
    if not len(known):
        return []
    bounds = np.quantile(known, QUANTILES, method="lower")
    # Where many cases share the lowest value, only a bound below it can show a move downwards.
    floor = [np.nextafter(bounds[0], -np.inf)] if np.mean(known == bounds[0]) > QUANTILES[0] else []
    return np.unique([*floor, *bounds]).tolist()
