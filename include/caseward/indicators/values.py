"""Attributes are text in the event frame. This reads them as the settings mean them."""

from collections.abc import Mapping
from decimal import Decimal, InvalidOperation

import numpy as np
import pandas as pd

from caseward.cases.history import History, seconds
from caseward.errors import UserError
from caseward.process.columns import Columns

# YAML reads a bare `yes` or `off` as a boolean, so a boolean stands for all its spellings.
SPELLINGS = {True: ("true", "t", "yes", "y", "on", "1"), False: ("false", "f", "no", "n", "off", "0")}
# Systems write dates such as 1900-01-01, 1970-01-01 and 9999-12-31 to mean "none".
REAL_YEARS = (1971, 2200)
OFFSET = r":\d\d(?:\.\d+)?\s*(?:Z|UTC|[+-]\d\d(?::?\d\d)?)$"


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


def times_in(history: History, column: str, columns: Columns, *, end_of_day: bool = False) -> np.ndarray:
    """Per row, the column's time in seconds; NaN where it holds none.

    Each value is read by itself, so that a later row cannot change what an earlier one means.
    """
    codes, distinct = history.codes(columns.in_frame(column))
    texts = pd.Series(distinct, dtype="str").str.strip()
    times = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    if columns.time_format:
        for spelling in (columns.time_format, columns.time_format.split()[0]):
            times = times.fillna(pd.to_datetime(texts, format=spelling, errors="coerce", utc=True))
    if len(texts) and times.isna().all():
        raise UserError(
            f"predict.duration: column '{column}' holds '{texts[0]}', which is not a time in ISO 8601 "
            "or in columns.time_format; set that format, or name another column"
        )
    times = times.where(times.dt.year.between(*REAL_YEARS))
    if end_of_day:
        times = times.where(texts.str.contains(":"), times + pd.Timedelta(days=1, milliseconds=-1))
    local = in_zone(pd.DatetimeIndex(times).tz_localize(None), columns.timezone)
    return np.append(np.where(texts.str.contains(OFFSET), seconds(times), local), np.nan)[codes]


def in_zone(wall_clock: pd.DatetimeIndex, timezone: str) -> np.ndarray:
    """Local times as seconds. Of an hour that comes twice, the first is taken."""
    first = np.ones(len(wall_clock), bool)
    return seconds(pd.Series(wall_clock.tz_localize(timezone, ambiguous=first, nonexistent="shift_forward")))
