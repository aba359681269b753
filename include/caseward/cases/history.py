"""What was known at one time. Every computation on events starts from a History."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import numpy as np
import pandas as pd

from caseward.process.complete import Complete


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
    _codes: dict[str, tuple[np.ndarray, pd.Index]] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, events: pd.DataFrame, as_of: datetime, complete: Complete | None) -> "History":
        """From an event frame in any order. Events of a case that tie in time keep theirs."""
        order = np.lexsort((seconds(events["time"]), pd.factorize(events["case"], sort=True)[0]))
        known = order[(events["time"] <= as_of).to_numpy()[order]]
        return cls(events.take(known).reset_index(drop=True), as_of, complete)

    def codes(self, column: str) -> tuple[np.ndarray, pd.Index]:
        """Per row, an index into the column's distinct values; -1 where it has none."""
        if column not in self._codes:
            if column not in self.events:
                return np.full(len(self.events), -1), pd.Index([], dtype="str")
            self._codes[column] = pd.factorize(self.events[column])
        return self._codes[column]

    def is_activity(self, names: Iterable[str]) -> np.ndarray:
        """Per row, whether it is one of these activities, in any letter case."""
        codes, activities = self.codes("activity")
        wanted = {name.strip().casefold() for name in names}
        return np.array([activity.casefold() in wanted for activity in activities], bool)[codes]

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
    def completed_at(self) -> np.ndarray:
        """Per case, when it could be seen to be over; NaN while it is open."""
        latest = self.times[self.last_row]
        if self.complete is None:
            return latest
        idle = self.complete.idle.total_seconds() if self.complete.idle else np.inf
        over = np.where(self.is_activity(self.complete.activities)[self.last_row], latest, latest + idle)
        return np.where(over <= self.now, over, np.nan)

    def at_events(self, rows: np.ndarray) -> Prefixes:
        """The prefixes that end with these rows, at the time of the event."""
        return Prefixes(rows, self.times[rows])

    def at_present(self, cases: np.ndarray) -> Prefixes:
        """These cases as they stand at `as_of`."""
        return Prefixes(self.last_row[cases], np.full(len(cases), self.now))
