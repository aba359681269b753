"""The first rows of a file, and what their columns hold."""

from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from caseward.errors import UserError
from caseward.log.formats import read_raw
from caseward.log.naming import numbered
from caseward.log.raw import SURPLUS, Hints, Unreadable
from caseward.log.times import read_times, with_clocks
from caseward.log.values import as_text
from caseward.proposal.words import mentions

SAMPLE_ROWS = 50_000
MISSING_MARKS = ("?", "-", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "\\N", "NaN", "nan", "None")
TIME_WORDS = "time timestamp date datetime ts at updated changed modified complete completed end"
# What systems write for a time that has not come yet.
NO_YEAR = "(?:0000|0001|1753|1900|9999)"
NO_TIME = rf"(?:{NO_YEAR}\D?\d\d\D?\d\d|\d\d?\D\d\d?\D{NO_YEAR})(?:\D.*)?"
COMPACT_DATE = r"(?:19|20)\d\d(?:0\d|1[0-2])[0-3]\d(?:\d{6})?|0{8}"


def read_sample(path: Path, hints: Hints) -> pd.DataFrame:
    """The log's first rows as trimmed text, under its own header."""
    for rows in read_raw(path, hints):
        table = rows.table.slice(0, SAMPLE_ROWS)
        headings = [name.strip() for name in table.schema.names]
        texts = {
            name: as_text(column.combine_chunks()).to_pandas().str.strip()
            for heading, name, column in zip(headings, numbered(headings), table.columns, strict=True)
            if heading not in ("", SURPLUS)
        }
        if len(sample := pd.DataFrame(texts).replace("", None).dropna(how="all")):
            return sample.reset_index(drop=True)
    raise UserError(f"{path} has no events; give a log with some history")


class Sample:
    def __init__(self, rows: pd.DataFrame, time_format: str | None = None) -> None:
        self.rows, self.time_format = rows, time_format

    @cached_property
    def time_columns(self) -> list[str]:
        return [name for name in self.rows if self._holds_times(name)]

    def filled(self, name: str) -> pd.Series:
        """Per row, whether it has a value, and no placeholder for a time."""
        cells = self.rows[name]
        return cells.notna() & ~cells.isin(MISSING_MARKS) & ~cells.str.fullmatch(NO_TIME)

    def times(self, name: str, clock: str | None = None) -> pd.Series:
        """In seconds, with NaN for a missing one."""
        texts = pa.array(self.rows[name].where(self.filled(name)).tolist(), pa.string(), from_pandas=True)
        readings = (read_times(texts, lambda first=first: first, self.time_format) for first in (True, False))  # type: ignore[misc]
        times = min(readings, key=lambda reading: np.isnat(reading.values).sum())
        if clock:
            times = with_clocks(times, pa.array(self.rows[clock].tolist(), pa.string(), from_pandas=True), 6)
        return pd.Series((times.values - np.datetime64(0, "us")) / np.timedelta64(1, "s"), self.rows.index)

    def _holds_times(self, name: str) -> bool:
        values = self.rows[name][self.filled(name)]
        if share_of_times(values, self.time_format) < 0.8:
            return False
        # Many an id or amount would pass for a spreadsheet's serial number or a Unix time.
        is_named = mentions(name, f"{TIME_WORDS} created opened closed resolved start")
        return (
            is_named
            or values.str.fullmatch(r"\d+(?:[.,]\d+)?").mean() < 0.95
            or values.str.fullmatch(COMPACT_DATE).mean() >= 0.95
        )


def is_numeric(values: pd.Series) -> bool:
    return bool(
        values[~values.isin(MISSING_MARKS)].dropna().str.fullmatch(r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?").mean()
        >= 0.95
    )


def rises_with(numbers: pd.Series, spans: pd.Series) -> bool:
    """Whether the numbers are these spans of time, in any unit, and perhaps rounded."""
    ranks = pd.DataFrame({"number": pd.to_numeric(numbers, errors="coerce"), "span": spans}).dropna().rank()
    is_varied = ranks["span"].nunique() >= 30 and ranks["number"].nunique() > 2
    return bool(is_varied and ranks["number"].corr(ranks["span"]) > 0.95)


def share_of_times(values: pd.Series, time_format: str | None = None) -> float:
    texts = pa.array(values[~values.isin(MISSING_MARKS)].dropna().head(500).tolist(), pa.string())
    try:
        unread = np.isnat(read_times(texts, lambda: True, time_format).values)
    except Unreadable as error:
        raise UserError(f"--time-format: {error}") from None
    unread &= np.isnat(read_times(texts, lambda: False).values)
    return float(1 - unread.mean()) if len(unread) else 0.0
