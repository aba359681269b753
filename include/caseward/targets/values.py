"""Attributes are text in the event frame. This reads them as the settings mean them."""

import re
from collections.abc import Mapping
from decimal import Decimal, InvalidOperation

import numpy as np
import pandas as pd
import pyarrow as pa

from caseward.cases.history import History, seconds
from caseward.errors import UserError
from caseward.log.raw import Unreadable
from caseward.log.times import read_times, settle_day_first
from caseward.process.columns import Columns

# YAML reads a bare `yes` or `off` as a boolean, so a boolean stands for all its spellings.
SPELLINGS = {True: ("true", "t", "yes", "y", "on", "1"), False: ("false", "f", "no", "n", "off", "0")}
# Systems write dates such as 1900-01-01, 1970-01-01 and 9999-12-31 to mean "none".
REAL_TIMES = (np.datetime64("1971"), np.datetime64("2200"))


def looked_up(history: History, column: str, table: Mapping[str, float], other: float) -> np.ndarray:
    """Per row, the table's number for the column's value; NaN where the row has no value."""
    codes, texts = history.codes(column)
    numbers = {_comparable(text): number for text, number in table.items()}
    return np.array([*(numbers.get(_comparable(text), other) for text in texts), np.nan])[codes]


def _comparable(text: str) -> str | Decimal:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return text.strip().casefold()
    return number if number.is_finite() else text.strip().casefold()


def stated_day_first(columns: Columns) -> bool | None:
    """What the process file says of the order of day and month, outright or by its time format."""
    written = re.match(r"%([dm]).%[dm]", columns.time_format or "")
    return written[1] == "d" if written and columns.day_first is None else columns.day_first


def times_in(history: History, column: str, columns: Columns, *, end_of_day: bool = False) -> np.ndarray:
    """Per row, the column's time in seconds, read as the log's own times are; NaN where it has none."""
    codes, distinct = history.codes(columns.in_frame(column))
    texts = pa.array(distinct.tolist(), pa.string())

    def day_first() -> bool:
        stated = stated_day_first(columns)
        return settle_day_first([texts]) is not False if stated is None else stated

    try:
        times = read_times(texts, day_first, columns.time_format)
    except Unreadable as error:
        raise UserError(f"predict.duration: column '{column}': {error}") from None
    if len(texts) and np.isnat(times.values).all():
        raise UserError(
            f"predict.duration: column '{column}' holds no times, but values such as '{distinct[0]}'; "
            "name another column, or list that value under columns.missing"
        )
    if end_of_day:
        bare_date = (times.values == times.values.astype("datetime64[D]")) & ~distinct.str.contains(":")
        times.values = times.values + bare_date * np.timedelta64(86_399_999, "ms")
    real = (times.values >= REAL_TIMES[0]) & (times.values < REAL_TIMES[1])
    found = seconds(pd.Series(times.in_utc(columns.timezone)))
    return np.append(np.where(real, found, np.nan), np.nan)[codes]
