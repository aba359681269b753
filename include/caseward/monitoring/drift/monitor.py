"""All that the drift tests need to remember about one version. Its size does not grow with history."""

import json
import zlib
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np

from caseward.cases.history import History
from caseward.days import DAY, LONGEST_WINDOW, PLENTY_OF_CASES, WEEK, first_unripe_day
from caseward.models.model import Model
from caseward.monitoring.change_points.timeline import opens_differently
from caseward.monitoring.drift.features import ALL_CASES, Counters, MonitoredFeature, features_of, hits_of
from caseward.monitoring.observations import Observations, add_predictions
from caseward.process import Process

AGES = (0, 0.25, 0.5, 0.75)
"""As parts of the horizon. The inputs show at once; a slower pace shows only later."""
FEWEST_WEEKS, MOST_WEEKS_OF_PREDICTIONS = 2, 8
HORIZONS_TO_CLEAR = 2
"""After so many, a log's left-truncated cases have passed."""


def reference_days(first: int, last: int, earliest: int) -> range:
    """Whole weeks that end with the training cases' last day, or else begin on the earliest usable one."""
    weeks = max(min(round((last + 1 - first) / WEEK), (last + 1 - earliest) // WEEK), FEWEST_WEEKS)
    start = max(last + 1 - weeks * WEEK, earliest)
    return range(start, start + weeks * WEEK)


def is_left_truncated(history: History, horizon: float) -> bool:
    """Whether the log begins with the later parts of older cases. They are no reference."""
    codes, activities = history.codes("activity")
    early = history.started_at < history.started_at.min() + horizon / 2
    return opens_differently(codes[history.first_row], early, len(activities))


class Reference(NamedTuple):
    """Per counter, sums over the reference's days."""

    hits: np.ndarray
    squares: np.ndarray
    """Of each day's hits² / trials."""
    days: np.ndarray
    """Those with any trial."""


@dataclass
class AgeSlice:
    """The counts for cases of one age."""

    age: float
    next_day: int
    reference: Reference
    recent: np.ndarray
    """The hits, with a row per day up to `next_day` and a column per counter."""

    @property
    def cases_per_day(self) -> np.ndarray:
        return self.recent[:, ALL_CASES]

    def days_to_reach(self, cases: int) -> int:
        """How many of the latest days it takes to have so many cases."""
        return int(np.searchsorted(np.cumsum(self.cases_per_day[::-1]), cases)) + 1

    def uncounted(self, seen_until: datetime) -> range:
        """The new days whose cases have all reached this age."""
        return range(self.next_day, first_unripe_day(seen_until, self.age))


@dataclass
class DriftMonitor:
    features: list[MonitoredFeature]
    days: range
    """The reference: the days on which the training cases began."""
    slices: list[AgeSlice]

    @classmethod
    def begin(
        cls,
        process: Process,
        model: Model,
        training: History,
        columns: dict[str, bool],
        days: range,
        horizon: float,
    ) -> "DriftMonitor":
        """The training cases settle what is monitored. Nothing is counted yet."""
        ages = [float(np.floor(part * horizon)) for part in AGES]
        sample = Observations(process, training, np.arange(len(training.case_ids)), ages[-1])
        add_predictions(model, [sample])
        features = features_of(sample, columns)
        zero = np.zeros(len(Counters(features).owners))
        reference, recent = Reference(zero, zero, zero), np.zeros((0, len(zero)))
        slices = [AgeSlice(age, days.start, reference, recent) for age in ages]
        return cls(features, days, slices)

    @cached_property
    def counters(self) -> Counters:
        return Counters(self.features)

    @property
    def prediction_days(self) -> range:
        """A model is surer of the cases that it learned from, so the next ones are this reference."""
        return range(self.days.stop, self.days.stop + min(len(self.days), MOST_WEEKS_OF_PREDICTIONS * WEEK))

    def due(self, seen_until: datetime) -> list[range]:
        """The days whose cases `count` needs. After a long pause, those that no window reaches are left."""
        spans, after_reference = [], self.prediction_days.stop
        for days in (each.uncounted(seen_until) for each in self.slices):
            spans.append(range(days.start, min(days.stop, after_reference)))
            spans.append(range(max(days.start, after_reference, days.stop - LONGEST_WINDOW), days.stop))
        return [span for span in spans if span]

    def count(self, process: Process, model: Model, history: History, seen_until: datetime) -> None:
        """Adds to each age slice the days that it has not yet counted."""
        began, groups = (history.started_at // DAY).astype(int), []
        for age_slice in self.slices:
            cases = np.flatnonzero(np.isin(began, age_slice.uncounted(seen_until)))
            groups.append(Observations(process, history, cases, age_slice.age))
        add_predictions(model, groups)
        for age_slice, seen in zip(self.slices, groups, strict=True):
            days = age_slice.uncounted(seen_until)
            hits = np.zeros((len(days), len(self.counters.owners)))
            if len(seen.cases):
                np.add.at(hits, began[seen.cases] - days.start, hits_of(self.features, seen).astype(float))
            self._add(age_slice, np.array(days), hits)

    def _add(self, age_slice: AgeSlice, days: np.ndarray, hits: np.ndarray) -> None:
        of_prediction = self.counters.kinds == "prediction"
        for span, wanted in ((self.days, ~of_prediction), (self.prediction_days, of_prediction)):
            daily = self.counters.proportions(hits[np.isin(days, span)])
            added = np.sum(
                [daily.hits, daily.hits**2 / np.maximum(daily.trials, 1), daily.trials > 0], axis=1
            )
            age_slice.reference = Reference(*(wanted * added + age_slice.reference))
        age_slice.recent = np.vstack([age_slice.recent, hits[days >= self.days.stop]])
        # A window is at most twice as wide as the one that fell short of plenty.
        too_few = age_slice.days_to_reach(PLENTY_OF_CASES) - 1
        age_slice.recent = age_slice.recent[-min(2 * (too_few + WEEK), LONGEST_WINDOW) :]
        age_slice.next_day += len(days)

    def to_bytes(self) -> bytes:
        slices = [[each.age, each.next_day, len(each.recent)] for each in self.slices]
        head = json.dumps([self.features, self.days.start, self.days.stop, slices])
        counts = np.vstack([part for each in self.slices for part in (*each.reference, each.recent)])
        return zlib.compress(head.encode() + b"\n" + counts.astype("<f4").tobytes(), 1)

    @classmethod
    def from_bytes(cls, data: bytes) -> "DriftMonitor":
        head, body = zlib.decompress(data).split(b"\n", 1)
        features, start, stop, slices = json.loads(head)
        monitor = cls([MonitoredFeature(*feature) for feature in features], range(start, stop), [])
        counts = np.frombuffer(body, "<f4").astype(float).reshape(-1, len(monitor.counters.owners))
        for age, next_day, days in slices:
            reference, recent, counts = np.split(counts, [3, 3 + days])
            monitor.slices.append(AgeSlice(age, next_day, Reference(*reference), recent))
        return monitor
