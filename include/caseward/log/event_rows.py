"""The event frame as rows of text."""

from collections.abc import Iterator, Sequence

import pandas as pd
import pyarrow as pa

from caseward.log.values import as_text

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
