"""All that the drift tests need to remember about one version. Its size does not grow with history."""

import json
import zlib
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np

from caseward.cases.history import History
from caseward.days import DAY, LONGEST_WINDOW, PLENTY_OF_CASES, WEEK, first_unripe_day
from caseward.models.model import Model
from caseward.monitoring.drift.features import MonitoredFeature, answers, features_of
from caseward.monitoring.observations import Observations, add_predictions
from caseward.process import Process

AGES = (0, 0.25, 0.5, 0.75)
"""As parts of the horizon. The inputs show at once; a slower pace shows only later."""
FEWEST_WEEKS, MOST_WEEKS_OF_PREDICTIONS = 2, 8


def reference_days(first: int, last: int, earliest: int) -> range:
    """Whole weeks that end with the training cases' last day, or else begin on the earliest usable one."""
    weeks = max(min(round((last + 1 - first) / WEEK), (last + 1 - earliest) // WEEK), FEWEST_WEEKS)
    start = max(last + 1 - weeks * WEEK, earliest)
    return range(start, start + weeks * WEEK)


@dataclass
class AgeSlice:
    """The counts for cases of one age."""

    age: float
    next_day: int
    reference: np.ndarray
    """Per question, summed over the reference's days: yes; yes squared over cases; days with a case."""
    recent: np.ndarray
    """Per day up to `next_day` and per question, the cases that answered yes."""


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
        """The training cases settle what is asked. Nothing is counted yet."""
        ages = [float(np.floor(part * horizon)) for part in AGES]
        sample = Observations(process, training, np.arange(len(training.case_ids)), ages[-1])
        add_predictions(model, [sample])
        features = features_of(sample, columns)
        size = 1 + sum(1 + len(feature.levels) for feature in features)
        slices = [AgeSlice(age, days.start, np.zeros((3, size)), np.zeros((0, size))) for age in ages]
        return cls(features, days, slices)

    @cached_property
    def starts(self) -> np.ndarray:
        """Per aspect, its first question."""
        return np.cumsum([1, *(1 + len(feature.levels) for feature in self.features[:-1])])

    @cached_property
    def among(self) -> np.ndarray:
        """Per question, the one that counts the cases to which it applies."""
        among = np.append(0, np.repeat(self.starts, [1 + len(feature.levels) for feature in self.features]))
        among[self.starts] = 0
        return among

    @property
    def prediction_days(self) -> range:
        """A model is surer of the cases that it learned from, so the next ones are this reference."""
        return range(self.days.stop, self.days.stop + min(len(self.days), MOST_WEEKS_OF_PREDICTIONS * WEEK))

    def due(self, seen_until: datetime) -> list[range]:
        """The days whose cases `count` needs. After a long pause, those that no window reaches are left."""
        spans = []
        for age_slice in self.slices:
            stop = first_unripe_day(seen_until, age_slice.age)
            spans.append(range(age_slice.next_day, min(stop, self.prediction_days.stop)))
            spans.append(
                range(max(age_slice.next_day, self.prediction_days.stop, stop - LONGEST_WINDOW), stop)
            )
        return [span for span in spans if span]

    def count(self, process: Process, model: Model, history: History, seen_until: datetime) -> None:
        """Adds the days whose cases have all reached a lens's age."""
        began = (history.started_at // DAY).astype(int)
        spans = [
            range(age_slice.next_day, first_unripe_day(seen_until, age_slice.age))
            for age_slice in self.slices
        ]
        groups = [
            Observations(
                process, history, np.flatnonzero((began >= span.start) & (began < span.stop)), age_slice.age
            )
            for age_slice, span in zip(self.slices, spans, strict=True)
        ]
        add_predictions(model, groups)
        for age_slice, span, seen in zip(self.slices, spans, groups, strict=True):
            counts = np.zeros((len(span), len(self.among)))
            if len(seen.cases):
                np.add.at(counts, began[seen.cases] - span.start, answers(self.features, seen).astype(float))
            self._add(age_slice, np.array(span), counts)

    def _add(self, age_slice: AgeSlice, days: np.ndarray, counts: np.ndarray) -> None:
        of_prediction = np.arange(len(self.among)) >= self.starts[-1]
        for span, questions in ((self.days, ~of_prediction), (self.prediction_days, of_prediction)):
            yes = counts[(days >= span.start) & (days < span.stop)]
            cases = yes[:, self.among]
            age_slice.reference += questions * np.sum([yes, yes**2 / np.maximum(cases, 1), cases > 0], axis=1)
        recent = np.vstack([age_slice.recent, counts[days >= self.days.stop]])
        # A window is at most twice as wide as the one that fell short of plenty.
        plenty = int(np.searchsorted(np.cumsum(recent[::-1, 0]), PLENTY_OF_CASES))
        age_slice.recent = recent[-min(2 * (plenty + WEEK), LONGEST_WINDOW) :]
        age_slice.next_day += len(days)

    def to_bytes(self) -> bytes:
        slices = [[age_slice.age, age_slice.next_day, len(age_slice.recent)] for age_slice in self.slices]
        head = json.dumps([self.features, self.days.start, self.days.stop, slices])
        counts = np.vstack(
            [part for age_slice in self.slices for part in (age_slice.reference, age_slice.recent)]
        )
        return zlib.compress(head.encode() + b"\n" + counts.astype("<f4").tobytes(), 1)

    @classmethod
    def from_bytes(cls, data: bytes) -> "DriftMonitor":
        head, body = zlib.decompress(data).split(b"\n", 1)
        features, start, stop, slices = json.loads(head)
        monitor = cls([MonitoredFeature(*feature) for feature in features], range(start, stop), [])
        counts = np.frombuffer(body, "<f4").astype(float).reshape(-1, len(monitor.among))
        for age, next_day, days in slices:
            reference, recent, counts = np.split(counts, [3, 3 + days])
            monitor.slices.append(AgeSlice(age, next_day, reference, recent))
        return monitor
