"""Parquet, a batch at a time."""

import io
from collections.abc import Iterator
from itertools import islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from caseward.log import limits, raw
from caseward.log.raw import Hints, RawRows, Unreadable
from caseward.log.unpacking import seekable

ROWS_AT_ONCE = 2_000
TEXTS = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def read(stream: io.BufferedReader, hints: Hints) -> Iterator[RawRows]:
    with seekable(stream) as file:
        try:
            yield from _batches(file, hints)
        except pa.ArrowException as error:
            raise Unreadable.citing("it is damaged or still being written; export it again", error) from None


def _opened(source: IO[bytes], read_dictionary: list[str] | None = None) -> parquet.ParquetFile:
    return parquet.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False, read_dictionary=read_dictionary)


def _batches(source: IO[bytes], hints: Hints) -> Iterator[RawRows]:
    most_bytes = limits.unpacked_bytes(source.seek(0, io.SEEK_END))
    file = _opened(source)
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    _refuse_above(most_bytes, sum(group.total_byte_size for group in groups))
    header = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
    most_rows = raw.rows_per_batch(len(header))
    wanted = list(filter(hints.wants, header))
    texts = [field.name for field in file.schema_arrow if field.name in wanted and _is_text(field.type)]
    at_once = min(ROWS_AT_ONCE, 1 + raw.BATCH_BYTES // (1 + _widest_row(_opened(source, texts), texts)))
    batches, size, first, done, unpacked = [], 0, 0, 0, 0
    for batch in file.iter_batches(at_once, columns=wanted or header, use_threads=False):
        batch = pa.record_batch(list(map(_spelt_out, batch.columns)), batch.schema.names)
        batch_bytes = batch.get_total_buffer_size()
        _refuse_above(most_bytes, unpacked := unpacked + batch_bytes)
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


def _is_text(kind: pa.DataType) -> bool:
    return (kind.value_type if pa.types.is_dictionary(kind) else kind) in TEXTS


def _spelt_out(column: pa.Array) -> pa.Array:
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def _widest_row(file: parquet.ParquetFile, texts: list[str]) -> int:
    """Parquet stores a repeated value once. The first row of a group comes with all of those values."""
    widest = 0
    for group in range(file.num_row_groups if texts else 0):
        for first in islice(file.iter_batches(1, [group], texts, use_threads=False), 1):
            lengths = (pc.max(pc.binary_length(column.dictionary)).as_py() for column in first.columns)
            widest = max(widest, sum(filter(None, lengths)))
    return widest


def _refuse_above(most_bytes: int, unpacked: int) -> None:
    if unpacked > most_bytes:
        raise Unreadable(f"it unpacks to more than {most_bytes:,} bytes, the limit for its size; split it")


def _refuse_wide_rows(batch: pa.RecordBatch, first_line: int) -> None:
    widths = np.zeros(len(batch), np.int64)
    for column in batch.columns:
        if column.type in TEXTS:
            widths += pc.binary_length(column).fill_null(0).to_numpy()
    if widths.max() > limits.ROW_BYTES:
        raise raw.too_wide(first_line + int(widths.argmax()))
