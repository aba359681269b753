"""A separate table with a row per case."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from caseward.errors import UserError
from caseward.log import values
from caseward.log.formats import read_raw
from caseward.log.naming import absent, texts_by_frame_name
from caseward.log.raw import Hints
from caseward.process.columns import Columns


def read_cases(path: Path, columns: Columns) -> pa.Table:
    """Under the event frame's names. The last row comes first, since a case's first match is used."""
    tables = [pa.table({"case": pa.array([], pa.string())})]
    for rows in read_raw(path, Hints((columns.case,), columns.encoding)):
        if problems := absent([columns.case], rows.table.schema.names, columns):
            raise UserError(f"{path} (columns.shape.cases): {problems[0]}")
        if rows.malformed:
            index, problem = min(rows.malformed.items())
            raise UserError(f"{path} (columns.shape.cases), line {rows.lines[index]}: {problem}; correct it")
        tables.append(pa.table(texts_by_frame_name(rows.table, columns)))
    cases = pa.concat_tables(tables, promote_options="default")
    return cases.take(np.arange(len(cases))[::-1])


def with_case_columns(events: pa.Table, cases: pa.Table, columns: Columns) -> pa.Table:
    """A left join. Where both tables have a column, the event's own is kept."""
    wanted, known = (values.names_of(table["case"].combine_chunks(), columns) for table in (events, cases))
    found = cases.take(pc.index_in(wanted, known, skip_nulls=True))
    for name in found.column_names:
        if name not in events.column_names:
            events = events.append_column(name, found[name])
    return events
