"""Parquet, a batch at a time."""

import io
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from caseward.log import limits, raw
from caseward.log.raw import Hints, RawRows, Unreadable
from caseward.log.unpacking import seekable

# Parquet stores a repeated value once, so only reading rows shows how large they are.
ROWS_AT_ONCE = 2_000


def read(stream: io.BufferedReader, hints: Hints) -> Iterator[RawRows]:
    with seekable(stream) as file:
        try:
            yield from _batches(parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False), hints)
        except pa.ArrowException as error:
            raise Unreadable(f"it is damaged or still being written; export it again ({error})") from None


def _batches(file: parquet.ParquetFile, hints: Hints) -> Iterator[RawRows]:
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    if sum(group.total_byte_size for group in groups) > limits.FILE_BYTES:
        raise Unreadable(f"it unpacks to more than {limits.FILE_BYTES:,} bytes, the limit; split it")
    header = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
    most_rows = raw.rows_per_batch(len(header))
    wanted = list(filter(hints.wants, header))
    batches, size, first, done = [], 0, 0, 0
    for batch in file.iter_batches(ROWS_AT_ONCE, columns=wanted or header, use_threads=False):
        batch_bytes = batch.get_total_buffer_size()
        if batch_bytes > limits.ROW_BYTES:
            _refuse_wide_rows(batch, done + 1)
        batches.append(batch)
        size, done = size + batch_bytes, done + len(batch)
        if done - first >= most_rows or size >= 2 * raw.BATCH_BYTES or done == file.metadata.num_rows:
            table = pa.Table.from_batches(batches)
            for name in header:
                if name not in table.schema.names:
                    table = table.append_column(name, pa.nulls(len(table)))
            yield RawRows(table, np.arange(first, done) + 1)
            batches, size, first = [], 0, done


def _refuse_wide_rows(batch: pa.RecordBatch, first_line: int) -> None:
    widths = np.zeros(len(batch), np.int64)
    for column in batch.columns:
        if column.type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
            widths += pc.binary_length(column).fill_null(0).to_numpy()
    if widths.max() > limits.ROW_BYTES:
        raise raw.too_wide(first_line + int(widths.argmax()))
