"""Events and other rows as CSV files that are safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

import pandas as pd
import pyarrow as pa

from caseward.log.values import as_text

NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d+)*|\.\d+)(?:[eE][+-]?\d+)?%?|[+-]+", re.ASCII)


def spreadsheet_safe(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would run it as a formula. -100 stays -100."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not NUMBER.fullmatch(text.strip())
    return f"'{text}" if is_formula else text


def write_csv(file: TextIO, rows: Iterable[Iterable[object]]) -> None:
    """Writes rows, the header among them, to a file opened with `newline=""`. None is an empty cell."""
    safe = ([spreadsheet_safe(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    # Quoting all text also keeps `a;=b` in one cell where the spreadsheet splits at semicolons.
    plain, quoted = csv.writer(file), csv.writer(file, quoting=csv.QUOTE_ALL)
    for row in safe:
        splits = any(isinstance(cell, str) and (";" in cell or "\t" in cell) for cell in row)
        (quoted if splits else plain).writerow(row)


FIRST = ["case", "activity", "time"]
ROWS_AT_ONCE = 20_000


def event_rows(frames: Sequence[pd.DataFrame]) -> Iterator[Sequence[str | None]]:
    """A header, then the events by case and time. Ties keep their order; attributes go by name."""
    header = FIRST + sorted({name for frame in frames for name in frame} - set(FIRST))
    yield header
    if not frames:
        return
    tables = [pa.Table.from_pandas(frame, preserve_index=False, nthreads=1) for frame in frames]
    events = pa.concat_tables(tables, promote_options="default").select(header)
    for batch in events.sort_by([("case", "ascending"), ("time", "ascending")]).to_batches(ROWS_AT_ONCE):
        yield from zip(*(as_text(column).to_pylist() for column in batch.columns), strict=True)
