"""What is compared. Each monitored feature is reduced to a few counters, so that no rows need be kept."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from caseward.days import DAY
from caseward.models.features import needed_columns
from caseward.models.features.survey import Survey
from caseward.monitoring.change_points.differences import SHORTEST_WAIT
from caseward.monitoring.change_points.g_test import Proportions
from caseward.monitoring.observations import COUNT, WAIT, Observations
from caseward.process import Process
from caseward.process.model import Features

Kind = Literal["number", "category", "wait", "events", "prediction", "activity", "repeat", "order"]
COLUMNS, FLOW = ("number", "category"), ("activity", "repeat", "order")
THEN = " → "
QUANTILES = np.arange(1, 20) / 20
RAREST = 0.02
MOST_VALUES, MOST_WAITS, MOST_TRAITS = 20, 10, 300
MOST_KNOWN, FEWEST_KNOWN = 1_000, 2
NOTICEABLE = 0.01
"""Waits under this part of the age at which cases are compared all count as no wait."""
ALL_CASES = 0
"""The counter that every case adds to. Those of the features follow it."""


class MonitoredFeature(NamedTuple):
    """Its first counter is of the cases that have it at all. Each of its levels has one more."""

    kind: Kind
    names: list[str]
    """A column, or one or two activities."""
    levels: list
    """A category's common values, or the bounds that a number may stay within."""
    first: bool = False
    """Whether the column is read at a case's first event."""
    known: list[str] | None = None
    """The values that a category is known to have. With them, a last counter is of the new values."""

    @property
    def term(self) -> str:
        """As an expert's scenario would name it."""
        prefix = {"wait": WAIT, "activity": COUNT, "repeat": COUNT}.get(self.kind, "")
        return (prefix + THEN.join(self.names) or self.kind).casefold()

    @property
    def size(self) -> int:
        return 1 + len(self.levels) + bool(self.known)

    @property
    def subject(self) -> str:
        name = " directly followed by ".join(f"'{name}'" for name in self.names)
        return {
            "wait": f"the wait before {name}",
            "events": "the number of events",
            "prediction": "the prediction",
            "repeat": f"repeating {name}",
        }.get(self.kind, name)


class Counters:
    """What each counter stands for. Every array has an entry per counter."""

    def __init__(self, features: list[MonitoredFeature]) -> None:
        self._features, sizes = features, [feature.size for feature in features]
        self.owners = np.append(-1, np.repeat(np.arange(len(features)), sizes))
        self.kinds = np.append("", np.repeat([feature.kind for feature in features], sizes))
        self.at_first_event = np.append(False, np.repeat([feature.first for feature in features], sizes))
        self.presence = np.searchsorted(self.owners, self.owners)
        """The first counter of the same feature."""
        self.is_level = np.arange(len(self.owners)) > self.presence

    def feature(self, counter: int) -> MonitoredFeature:
        return self._features[self.owners[counter]]

    def proportions(self, hits: np.ndarray) -> Proportions:
        """A level is out of the cases that have its feature, and a feature out of all cases."""
        trials = hits[..., np.where(self.is_level, self.presence, ALL_CASES)]
        # The prediction has a reference of its own, which may hold more cases than the others'.
        return Proportions(hits, np.maximum(trials, hits))


def monitored_columns(process: Process, features: Features, others: Iterable[str] = ()) -> dict[str, bool]:
    """The attributes that a model reads, then any others. Of each, whether it is read at the first event."""
    named = needed_columns(process.model_copy(update={"features": features}))
    known = set(map(process.columns.in_frame, named))
    added = {column: False for column in others if process.columns.in_frame(column) not in known}
    return {column: column not in features.event for column in named} | added


def features_of(sample: Observations, columns: dict[str, bool]) -> list[MonitoredFeature]:
    """`columns` says of each whether it is read at the first event."""
    shares = sample.flow.has.sum(axis=0) / max(len(sample.cases), 1)
    commonest = np.argsort(-shares, kind="stable")[:MOST_TRAITS]
    traits = [sample.flow.names[at] for at in commonest if shares[at] >= RAREST]
    activities = [trait.activities[0] for trait in traits if trait.kind == "activity"]
    shortest = max(NOTICEABLE * np.max(sample.age), SHORTEST_WAIT) / DAY
    waits = (
        MonitoredFeature(
            "wait", [activity], np.unique(np.fmax(_bounds(sample.wait(activity)), shortest)).tolist()
        )
        for activity in activities
    )
    return [
        *(_column(sample, column, first) for column, first in columns.items()),
        *(MonitoredFeature(trait.kind, list(trait.activities), []) for trait in traits),
        *[wait for wait in waits if wait.levels][:MOST_WAITS],
        MonitoredFeature("events", [], _bounds(sample.events)),
        MonitoredFeature("prediction", [], _bounds(sample.prediction)),
    ]


def hits_of(features: list[MonitoredFeature], seen: Observations) -> np.ndarray:
    """A row per case, and a column per counter."""
    column_of: dict[tuple, int] = {trait: at for at, trait in enumerate(seen.flow.names)}
    # Column -1 stands for the traits that none of these cases has.
    flow = np.pad(seen.flow.has.astype(bool).toarray(), [(0, 0), (0, 1)])
    parts = [np.ones(len(seen.cases), bool)]
    for feature in features:
        if feature.kind in FLOW:
            parts.append(flow[:, column_of.get((feature.kind, tuple(feature.names)), -1)])
        elif feature.kind == "category":
            texts = seen.texts(feature.names[0], feature.first)
            parts += [pd.notna(texts), texts[:, None] == np.array(feature.levels, object)]
            parts += [is_new(feature, texts)] if feature.known else []
        else:
            numbers = numbers_of(feature, seen)
            parts += [~np.isnan(numbers), numbers[:, None] <= np.array(feature.levels)]
    return np.column_stack(parts)


def is_new(feature: MonitoredFeature, texts: np.ndarray) -> np.ndarray:
    return pd.notna(texts) & ~pd.Index(texts, object).isin(feature.known or ())


def numbers_of(feature: MonitoredFeature, seen: Observations) -> np.ndarray:
    if feature.kind == "number":
        return seen.numbers(feature.names[0], feature.first)
    if feature.kind == "wait":
        return seen.wait(feature.names[0])
    return seen.events if feature.kind == "events" else seen.prediction


def _column(sample: Observations, column: str, first: bool) -> MonitoredFeature:
    columns = sample.process.columns
    survey = Survey(sample.history, columns.in_frame(column), np.flatnonzero(sample.seen), columns)
    if survey.is_numeric:
        return MonitoredFeature("number", [column], _bounds(sample.numbers(column, first)), first)
    # Dates move with the calendar, so of them it is only asked whether they are there.
    if survey.date_order:
        return MonitoredFeature("category", [column], [], first)
    counts = pd.Series(sample.texts(column, first)).value_counts()
    common = counts.index[counts >= RAREST * counts.sum()][:MOST_VALUES]
    # One that was seen once stands for the unseen, so that a column of ever new names has a usual share.
    known = counts.index[counts >= FEWEST_KNOWN][:MOST_KNOWN]
    return MonitoredFeature("category", [column], common.tolist(), first, known.tolist())


def _bounds(numbers: np.ndarray) -> list[float]:
    known = numbers[~np.isnan(numbers)]
    if not len(known):
        return []
    bounds = np.quantile(known, QUANTILES, method="lower")
    # Where many cases share the lowest value, only a bound below it can show a move downwards.
    floor = [np.nextafter(bounds[0], -np.inf)] if np.mean(known == bounds[0]) > QUANTILES[0] else []
    return np.unique([*floor, *bounds]).tolist()
