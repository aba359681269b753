"""Computes features for a set of prefixes, each feature once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import filterfalse

import numpy as np

from caseward.cases.history import History, Prefixes, timestamps
from caseward.days import DAY
from caseward.models.features import feature_attributes
from caseward.models.features.column import Column, as_known, rows_between
from caseward.models.features.feature import LATEST, Feature
from caseward.models.features.functions import values_of
from caseward.models.features.load import Queueing, compute_load, queueings
from caseward.models.survival.ahead import Ahead
from caseward.process import Process
from caseward.targets import indicator_on, timed_on
from caseward.targets.along_cases import at_age, latest_row

FEW_ROWS = 200
"""Up to here, as in a request to the service, each call costs more than its rows, and memory nothing."""


class Encoder:
    def __init__(self, process: Process, history: History, prefixes: Prefixes) -> None:
        self.process, self.history, self.prefixes = process, history, prefixes
        self._computed: dict[Feature, np.ndarray] = {}
        self.matrices: dict[object, np.ndarray] = {}
        """Where a fit keeps its matrix of few rows."""

    def matrix(self, features: Sequence[Feature], only: Sequence[int] | None = None) -> np.ndarray:
        """A row per prefix and a column per feature. Columns not in `only` are left at zero."""
        wanted = range(len(features)) if only is None else only
        self.prepare(chosen := list(map(features.__getitem__, wanted)))
        matrix = np.zeros((len(self.prefixes), len(features)), np.float32, order="F")
        if chosen and len(matrix) <= FEW_ROWS:
            matrix.T[wanted] = np.concatenate([*map(self._computed.__getitem__, chosen)]).reshape(
                len(chosen), -1
            )
        else:
            for column, feature in zip(wanted, chosen, strict=True):
                matrix[:, column] = self._computed[feature]
        return matrix

    def prepare(self, features: Iterable[Feature]) -> None:
        """Features of one kind and column are much cheaper together than one by one."""
        groups: dict[object, list[Feature]] = defaultdict(list)
        for feature in dict.fromkeys(filterfalse(self._computed.__contains__, features)):
            groups[
                "load" if feature.kind == "load" else (feature.kind, feature.column, feature.position)
            ].append(feature)
        for group in groups.values():
            self._computed.update(zip(group, self._compute(group), strict=True))

    def codes_at(self, column: Column, position: int) -> np.ndarray:
        """Per prefix, the code of the column's value at this position; -1 where it has none."""
        rows = self.prefixes.rows
        if position == LATEST:
            return column.latest[rows]
        back = self.history.position[rows] - position
        return np.where(back >= 0, column.codes[rows - np.maximum(back, 0)], -1)

    @cached_property
    def allowed(self) -> set[str]:
        """A fit that knows of another column, which the process file has since given up, finds it empty."""
        return {"", "activity", *feature_attributes(self.process)}

    @cached_property
    def queueings(self) -> list[Queueing]:
        return queueings(self.process)

    @cached_property
    def clock(self) -> dict[str, np.ndarray]:
        return clock_features(self.history, self.prefixes, self.process.columns.timezone)

    @cached_property
    def of_indicator(self) -> dict[str, np.ndarray]:
        return indicator_on(self.history, self.process).features(self.history, self.prefixes)

    @cached_property
    def time_left(self) -> np.ndarray:
        """The seconds to each deadline; NaN without one."""
        left = timed_on(self.history, self.process).time_left(self.history, self.prefixes)
        return np.nan_to_num(np.maximum(left, 0), nan=np.nan)

    @cached_property
    def to_deadlines(self) -> Ahead:
        return Ahead(self.process, self.history, self.prefixes, self.time_left, at_deadline=True)

    def _compute(self, group: list[Feature]) -> Iterable[np.ndarray]:
        kind, name, *_ = group[0]
        values = [feature.value for feature in group]
        if kind in ("clock", "indicator"):
            named = self.clock if kind == "clock" else self.of_indicator
            return [named.get(value, np.full(len(self.prefixes), np.nan)) for value in values]
        if kind == "function":
            listed, empty = self.process.features.functions, np.full(len(self.prefixes), np.nan)
            return [
                values_of(path, self.history, self.prefixes, self.allowed) if path in listed else empty
                for path in values
            ]
        if kind == "ahead":  # They depend on the question, so the fit fills them in.
            return [np.zeros(len(self.prefixes))] * len(group)
        if kind == "lately":
            return [_events_lately(self.history, self.prefixes, int(value)) for value in values]
        if kind == "since":
            return [_time_since(self.history, self.prefixes, value) for value in values]
        if kind == "load":
            given = [each for each in group if (each.column, each.position) in self.queueings]
            found = dict(zip(given, compute_load(self.history, self.prefixes, given), strict=True))
            return [found.get(each, np.full(len(self.prefixes), np.nan)) for each in group]
        return as_known(
            self.history,
            name if name in self.allowed else "",
            self.prefixes,
            lambda column: np.asarray(self._read(column, group)),
        )

    def _read(self, column: Column, group: list[Feature]) -> Sequence[np.ndarray] | np.ndarray:
        kind, _, _, position = group[0]
        values = [feature.value for feature in group]
        if kind == "count":
            return self._counts(column, values)
        if kind in ("sum", "mean", "min", "max"):
            return [column.running(kind)[self.prefixes.rows]]
        codes = self.codes_at(column, position)
        if kind == "number":
            return [column.numbers[codes]]
        if kind == "has":
            return [column.has(value)[codes] for value in values]
        if kind == "date":
            started = self.prefixes.at - self.clock["age"]
            return [column.dates(value, self.process.columns)[codes] - started for value in values]
        return np.equal.outer([column.code_of.get(value, -2) for value in values], codes)

    def _counts(self, column: Column, values: list[str]) -> np.ndarray:
        """Adds up steps, so that the work is events + prefixes * values, not events * values."""
        events, counts_from, counts_until, order = self._spans
        slot_of_code = np.full(len(column.values) + 2, -1)
        slot_of_code[[column.code_of.get(value, -2) for value in values]] = np.arange(len(values))
        slots = slot_of_code[column.codes[events]]
        known = slots >= 0
        steps = np.zeros((len(values), len(order) + 1), np.int32)
        np.add.at(steps, (slots[known], counts_from[known]), np.int32(1))
        np.add.at(steps, (slots[known], counts_until[known]), np.int32(-1))
        counts = np.cumsum(steps, axis=1, out=steps)[:, :-1]
        return counts if (np.diff(order) > 0).all() else counts[:, np.argsort(order)]

    @cached_property
    def _spans(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The cases' events, and the run of prefixes, in the order of their rows, that holds each."""
        history, order = self.history, np.argsort(self.prefixes.rows, kind="stable")
        rows = self.prefixes.rows[order]
        cases = np.unique(history.case_of_row[rows])
        events = rows_between(history.first_row[cases], history.last_row[cases])
        until = np.repeat(np.searchsorted(rows, history.last_row[cases], "right"), history.lengths[cases])
        return events, np.searchsorted(rows, events), until, order


CLOCK_FEATURES = ("events", "age", "gap", "idle", "weekday", "hour")


def clock_features(history: History, prefixes: Prefixes, zone: str) -> dict[str, np.ndarray]:
    rows, position = prefixes.rows, history.position[prefixes.rows]
    local = timestamps(prefixes.at).tz_convert(zone)
    return {
        "events": position + 1,
        "age": prefixes.at - history.times[rows - position],
        "gap": history.times[rows] - history.times[rows - (position > 0)],
        "idle": prefixes.at - history.times[rows],
        "weekday": local.day_of_week.to_numpy(),
        "hour": local.hour.to_numpy(),
    }


def _events_lately(history: History, prefixes: Prefixes, days: int) -> np.ndarray:
    cases = history.case_of_row[prefixes.rows]
    return prefixes.rows - at_age(history, cases, prefixes.at - history.started_at[cases] - days * DAY).rows


def _time_since(history: History, prefixes: Prefixes, activity: str) -> np.ndarray:
    """Since the case last had this activity; -1 if it has not."""
    codes, activities = history.codes("activity")
    rows = latest_row(history, np.array([each == activity for each in activities.tolist()], bool)[codes])[
        prefixes.rows
    ]
    return np.where(rows >= 0, prefixes.at - history.times[rows], -1)
