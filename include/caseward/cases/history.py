"""What was known at one time. Every computation on events starts from a History."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

import numpy as np
import pandas as pd

from caseward.cases.feed import Feed
from caseward.process.predict import Complete

REUSED_AFTER = 30 * 86_400
"""A case that has been complete for this long, and then begins again, is another with the same id."""
EARLIER_CASE = re.compile(r" \(earlier \d+\)$")
Workload = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Gives the moving sums of some queues on some days."""


def seconds(times: pd.Series) -> np.ndarray:
    """UTC times as seconds since 1970, with NaN for a missing one."""
    return (times.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def timestamps(times: np.ndarray) -> pd.DatetimeIndex:
    """The inverse of `seconds`."""
    return pd.DatetimeIndex(np.round(times * 1e6).astype("datetime64[us]"), tz="UTC")


@dataclass(frozen=True)
class Prefixes:
    """Moments in the lives of cases: the row of the latest event, and the time on the clock."""

    rows: np.ndarray
    at: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: np.ndarray | slice) -> "Prefixes":
        return Prefixes(self.rows[which], self.at[which])


@dataclass(frozen=True, eq=False)
class History:
    """The events up to `as_of`, each case's together and in order.

    Arrays run either over rows (events) or over cases. Times in them are seconds since 1970.
    """

    events: pd.DataFrame
    as_of: datetime
    complete: Complete | None
    """None for a log that is over, in which each case is complete at its last event."""
    feed: Feed = field(default_factory=Feed)
    workload: Workload | None = None
    """Without it, these cases are taken to be all there are."""
    ignored: Mapping[str, int] = field(default_factory=dict)
    """By case, how many events were left out because they follow one of `complete.once`."""
    _codes: dict[str, tuple[np.ndarray, pd.Index]] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls,
        events: pd.DataFrame,
        as_of: datetime,
        complete: Complete | None,
        feed: Feed | None = None,
        workload: Workload | None = None,
    ) -> "History":
        """From an event frame in any order. Events of a case that tie in time keep theirs."""
        times = seconds(events["time"])
        order = np.lexsort((times, pd.factorize(events["case"].array, sort=True)[0]))
        known = order[times[order] <= as_of.timestamp()]
        if not np.array_equal(known, np.arange(len(events))):
            events = events.take(known)
        history = cls(events.reset_index(drop=True), as_of, complete, feed or Feed(), workload)
        return history._with_reused_ids_apart()._up_to_the_decisions()

    def _up_to_the_decisions(self) -> "History":
        """What follows a decision is neither predicted from nor predicted, so no computation sees it."""
        if not (after := self._follows_a_decision()).any():
            return self
        ignored = self.events["case"][after].value_counts().to_dict()
        return replace(self, events=self.events[~after].reset_index(drop=True), ignored=ignored)

    def _follows_a_decision(self) -> np.ndarray:
        if self.complete is None or not self.complete.once:
            return np.zeros(len(self.events), bool)
        decides = self.is_activity(self.complete.once)
        earlier = np.cumsum(decides) - decides
        return earlier > earlier[self.first_row][self.case_of_row]

    def _with_reused_ids_apart(self) -> "History":
        """The latest case keeps the id, and those before it become `T1 (earlier 1)` and so on."""
        rows = np.flatnonzero((np.diff(self.times, prepend=0) >= REUSED_AFTER) & (self.position > 0))
        if self.complete is None or not len(rows):
            return self
        activity = self.codes("activity")[0]
        begins = np.zeros(len(activity), int)
        over = np.where(self._follows_a_decision()[rows], self.times[rows - 1], self.over_at(rows - 1))
        begins[rows] = (activity[rows] == activity[rows - self.position[rows]]) & (
            self.times[rows] >= over + REUSED_AFTER
        )
        if not begins.any():
            return self
        number = pd.Series(begins).groupby(self.case_of_row).cumsum() + 1
        is_latest = number == number.to_numpy()[self.last_row][self.case_of_row]
        ids = self.events["case"]
        ids = ids.where(is_latest, ids + " (earlier " + number.astype("str") + ")")
        return replace(self, events=self.events.assign(case=ids))

    def part(self, cases: np.ndarray) -> "History":
        """Only these cases."""
        kept = np.isin(self.case_of_row, cases)
        return replace(self, events=self.events[kept].reset_index(drop=True))

    def codes(self, column: str) -> tuple[np.ndarray, pd.Index]:
        """Per row, an index into the column's distinct values; -1 where it has none."""
        if column not in self._codes:
            if column not in self.events:
                return np.full(len(self.events), -1), pd.Index([], dtype="str")
            codes, values = self.events[column].array.factorize()
            self._codes[column] = codes, pd.Index(values, copy=False)
        return self._codes[column]

    def is_activity(self, names: Iterable[str]) -> np.ndarray:
        """Per row, whether it is one of these activities, in any letter case."""
        codes, activities = self.codes("activity")
        wanted = {name.strip().casefold() for name in names}
        return np.array([activity.casefold() in wanted for activity in activities.tolist()], bool)[codes]

    @property
    def now(self) -> float:
        return self.as_of.timestamp()

    @property
    def case_ids(self) -> pd.Index:
        return self.codes("case")[1]

    @property
    def case_of_row(self) -> np.ndarray:
        return self.codes("case")[0]

    @cached_property
    def times(self) -> np.ndarray:
        return seconds(self.events["time"])

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.bincount(self.case_of_row, minlength=len(self.case_ids))

    @cached_property
    def last_row(self) -> np.ndarray:
        return np.cumsum(self.lengths) - 1

    @cached_property
    def first_row(self) -> np.ndarray:
        return self.last_row - self.lengths + 1

    @cached_property
    def position(self) -> np.ndarray:
        """Per row, the number of events before it in its case."""
        return np.arange(len(self.events)) - self.first_row[self.case_of_row]

    @cached_property
    def started_at(self) -> np.ndarray:
        return self.times[self.first_row]

    @cached_property
    def complete_until(self) -> np.ndarray:
        """Per case, the time up to which the feed has had time to deliver its events."""
        return np.maximum(self.times[self.last_row], min(self.now, self.feed.watermark or self.now))

    @cached_property
    def known_until(self) -> np.ndarray:
        """Per case, the time up to which no event of it can be missing. A gap may hide its end."""
        latest, until = self.times[self.last_row], self.complete_until
        for start, end in np.multiply(self.feed.gaps, 86_400):
            until = np.where(latest < end, np.minimum(until, np.maximum(latest, start)), until)
        return until

    @cached_property
    def completed_at(self) -> np.ndarray:
        """Per case, when it could be seen to be over; NaN while it is open."""
        if self.complete is None:
            return self.times[self.last_row]
        over = self.over_at(self.last_row)
        return np.where(over <= self.complete_until, over, np.nan)

    def over_at(self, rows: np.ndarray | slice) -> np.ndarray:
        """When the case is seen to be complete if no event follows these rows; infinite for never.

        In a log that is over, nothing but hindsight marks a row as the last.
        """
        times = self.times[rows]
        if self.complete is None:
            return np.full(len(times), np.inf)
        idle = self.complete.idle.total_seconds() if self.complete.idle else np.inf
        return np.where(self.is_activity(self.complete.endings)[rows], times, times + idle)

    def known_at(self, prefixes: Prefixes) -> np.ndarray:
        """Each prefix's time, or the earlier one up to which its case is known."""
        return np.minimum(prefixes.at, self.known_until[self.case_of_row[prefixes.rows]])

    def at_events(self, rows: np.ndarray) -> Prefixes:
        """The prefixes that end with these rows, at the time of the event."""
        return Prefixes(rows, self.times[rows])

    def at_present(self, cases: np.ndarray) -> Prefixes:
        """These cases as they stand at `as_of`, or where a feed that has fallen behind left them."""
        rows = self.last_row[cases]
        return Prefixes(rows, np.maximum(self.times[rows], min(self.now, self.feed.present or self.now)))
