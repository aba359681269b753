"""Moving frames in and out of PostgreSQL with COPY."""

import io
from collections.abc import Mapping
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from caseward.db.connection import Transaction

TEXT = pa.string()
TIME = pa.timestamp("us", "UTC")
COPY_BUFFER = 1 << 20


def copy_in(tx: Transaction, table: str, frame: pd.DataFrame) -> None:
    arrow = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1).combine_chunks()
    # Arrow writes a time with a zone far more slowly, and the transaction's zone is UTC.
    zoneless = [
        field.with_type(pa.timestamp("us")) if field.type == TIME else field for field in arrow.schema
    ]
    rows = io.BytesIO()
    pyarrow.csv.write_csv(
        arrow.cast(pa.schema(zoneless)), rows, pyarrow.csv.WriteOptions(include_header=False)
    )
    rows.seek(0)
    columns = ", ".join(frame.columns)
    tx.cursor.copy_expert(f"COPY {table} ({columns}) FROM STDIN (FORMAT csv)", rows, COPY_BUFFER)


def copy_out(tx: Transaction, sql: str, types: Mapping[str, pa.DataType], /, **values: Any) -> pd.DataFrame:
    """The query's rows, with its columns named and typed in the order of `types`."""
    rows = io.BytesIO()
    query = tx.cursor.mogrify(sql, tx.owners | values)
    tx.cursor.copy_expert(b"COPY (" + query + b") TO STDOUT (FORMAT csv)", rows)
    if not rows.tell():
        return pa.schema(types).empty_table().to_pandas()
    return pyarrow.csv.read_csv(
        pa.BufferReader(rows.getbuffer()),
        pyarrow.csv.ReadOptions(column_names=list(types), use_threads=False, block_size=1 << 24),
        pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types=types,
            null_values=[""],
            true_values=["t"],
            false_values=["f"],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    ).to_pandas(use_threads=False)
