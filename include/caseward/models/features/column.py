"""A column of text, read as names, numbers or dates. Each value is read on its own."""

from collections.abc import Callable
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import pyarrow as pa

from caseward.cases.history import History, Prefixes, seconds
from caseward.cases.revisions import earlier_values
from caseward.log.times import read_times
from caseward.process.columns import Columns
from caseward.targets.values import stated_day_first

LIST_SEPARATOR = "[,;|]"
LARGEST = 1e30  # leaves room for a sum in float32
FEW_VALUES = 100  # are quicker to look through than to rewrite
DAY_FIRST, MONTH_FIRST = "day first", "month first"


class Column:
    def __init__(self, history: History, name: str) -> None:
        codes, spellings = history.codes(name)
        # An export writes 3 one day and 3.0 the next.
        merged, self.values = np.arange(len(spellings)), spellings
        if not isinstance(spellings.dtype, pd.StringDtype):
            self.values = spellings.astype("str")
        if len(spellings) > FEW_VALUES or any(".0" in value for value in self.values.tolist()):
            merged, self.values = pd.factorize(self.values.str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True))
        self.codes = np.append(merged, -1).astype(np.int32)[codes]
        self._case_of_row, self._position = history.case_of_row, history.position
        self._dates: dict[tuple, np.ndarray] = {}
        self._running: dict[str, np.ndarray] = {}

    @cached_property
    def code_of(self) -> dict[str, int]:
        return {value: code for code, value in enumerate(self.values.tolist())}

    @cached_property
    def latest(self) -> np.ndarray:
        """Per row, the code of its case's last value so far; -1 before the first."""
        rows = np.arange(len(self.codes))
        return self.codes[np.maximum.accumulate(np.where((self.codes >= 0) | (self._position == 0), rows, 0))]

    @cached_property
    def numbers(self) -> np.ndarray:
        """Per code, its number or NaN. Code -1 has an entry too."""
        pointed = self.values.str.replace(r"^(-?\d+),(\d\d?)$", r"\1.\2", regex=True)
        numbers = np.asarray(pd.to_numeric(pointed, errors="coerce"), float)
        return np.append(np.where(np.abs(numbers) < LARGEST, numbers, np.nan), np.nan)

    @cached_property
    def items(self) -> pd.Series:
        """The items of values that are lists, such as `roof, garage`, indexed by code."""
        items = (
            pd.Series(self.values).str.split(LIST_SEPARATOR, regex=True).explode().astype("str").str.strip()
        )
        return items[~items.reset_index().duplicated().to_numpy()]

    def has(self, item: str) -> np.ndarray:
        """Per code, whether its list holds the item. Code -1 has an entry too."""
        found = np.zeros(len(self.values) + 1, bool)
        found[self.items.index[self.items.array == item]] = True
        return found

    def dates(self, spelling: str, columns: Columns) -> np.ndarray:
        """Per code, its time or NaN. Code -1 has an entry too."""
        if (key := (spelling, columns.timezone, columns.time_format, columns.day_first)) not in self._dates:
            self._dates[key] = np.append(read_dates(self.values, spelling, columns), np.nan)
        return self._dates[key]

    def running(self, statistic: str) -> np.ndarray:
        """Per row, the sum, mean, min or max of its case's numbers so far."""
        if statistic not in self._running:
            numbers = pd.Series(self.numbers[self.codes])
            if statistic == "mean":
                result = self.running("sum") / numbers.notna().groupby(self._case_of_row).cumsum()
            else:
                result = numbers.groupby(self._case_of_row).transform(f"cum{statistic}")
                result = result.groupby(self._case_of_row).ffill()
            self._running[statistic] = result.to_numpy(np.float32)
        return self._running[statistic]


def read_dates(values: pd.Index, spelling: str, columns: Columns) -> np.ndarray:
    """As the log's own times are read, but for the order of day and month, which a column may differ in."""
    if spelling not in (DAY_FIRST, MONTH_FIRST):
        return _read_by_format(values, spelling, columns.timezone)
    day_first = spelling == DAY_FIRST
    time_format = columns.time_format if stated_day_first(columns) in (None, day_first) else None
    times = read_times(pa.array(values.tolist(), pa.string()), lambda: day_first, time_format)
    return seconds(pd.Series(times.in_utc(columns.timezone)))


def _read_by_format(values: pd.Index, spelling: str, zone: str) -> np.ndarray:
    """A stored fit may name a pandas format, and must get the numbers that it was trained on."""
    times = pd.Series(pd.to_datetime(values, format=spelling, errors="coerce", utc=True))
    local = times.dt.tz_localize(None).dt.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward")
    has_offset = values.str.contains(r":\d\d(?:\.\d+)? ?(?:Z|[+-]\d\d:?\d\d)$")
    return np.where(has_offset, seconds(times), seconds(local))


_columns: WeakKeyDictionary[History, dict[str, Column]] = WeakKeyDictionary()


def column_of(history: History, name: str) -> Column:
    """Read once per history, however many models ask."""
    known = _columns.setdefault(history, {})
    if name not in known:
        known[name] = Column(history, name)
    return known[name]


def as_known(
    history: History, name: str, prefixes: Prefixes, read: Callable[[Column], np.ndarray]
) -> np.ndarray:
    """What `read` gives for each prefix, from the column as it stood at the prefix's time."""
    values = read(column_of(history, name))
    for earlier, until in reversed(earlier_values(history, name)):
        if (then := prefixes.at < until[prefixes.rows]).any():
            values = np.where(then, read(column_of(history, earlier)), values)
    return values


def rows_between(first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """The rows of several inclusive ranges, one range after the other."""
    lengths = last - first + 1
    return np.repeat(first - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
