"""Reading a log file: chunk by chunk for the store, or whole for an analysis."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa

from caseward.errors import UserError
from caseward.log.formats import read_raw
from caseward.log.mending import taken_back
from caseward.log.naming import absent
from caseward.log.parsing import Chunk, Parser
from caseward.log.raw import Hints
from caseward.process.columns import Columns

__all__ = ["XES_COLUMNS", "Chunk", "has_day_first", "read_chunks", "read_events"]

XES_COLUMNS = Columns(case="case:concept:name", activity="concept:name", time="time:timestamp")
NO_EVENTS = pa.schema({"case": pa.string(), "activity": pa.string(), "time": pa.timestamp("us", "UTC")})

logger = logging.getLogger(__name__)


def read_chunks(
    path: Path, columns: Columns, required: Iterable[str] = (), usual_order: bool | None = None
) -> Iterator[Chunk]:
    """The file's rows, validated and with keys, in bounded memory. No chunk is empty.

    A UserError can come after some chunks. The one for `required` columns comes after the last.
    """
    parser = _parser(path, columns, usual_order)
    for rows in read_raw(Path(path), _hints(columns, lambda name: True)):
        rows, mends = taken_back(rows)
        chunk = replace(parser.chunk(rows), mends=mends)
        if len(chunk.events) or len(chunk.rejected):
            yield chunk
    _require(required, parser)


def read_events(path: Path, columns: Columns, only: Iterable[str] | None = None) -> pd.DataFrame:
    """The file's good events, with all attributes or `only` these. Of rows with one id, the last."""
    asked = None if only is None else list(only)
    names = [columns.in_frame(name) for name in [*columns.roles.values(), *(asked or ())]]
    parser = _parser(path, columns)
    tables, bad_rows = [NO_EVENTS.empty_table()], 0
    hints = _hints(columns, lambda name: asked is None or columns.in_frame(name) in names)
    for rows in read_raw(Path(path), hints):
        table, bad = parser.events(rows, None if asked is None else names)
        tables.append(table)
        bad_rows += bad
    _require(asked or (), parser)
    if bad_rows:
        logger.warning("%s: left out %d bad rows; `caseward check` shows why", path, bad_rows)
    tables.append(pa.schema({name: pa.string() for name in names if name != "time"}).empty_table())
    events = pa.concat_tables(tables, promote_options="default").combine_chunks().to_pandas(use_threads=False)
    if columns.id:
        events = events.drop_duplicates(
            ["case", columns.in_frame(columns.id)], keep="last", ignore_index=True
        )
    return events


def has_day_first(path: Path, columns: Columns) -> bool:
    """How `read_events` reads a date like 01/02/2024 in this file."""
    return _parser(path, columns).day_first()


def _hints(columns: Columns, wants: Callable[[str], bool]) -> Hints:
    return Hints(tuple(columns.roles.values()), columns.encoding, columns.sheet, wants)


def _parser(path: Path, columns: Columns, usual_order: bool | None = None) -> Parser:
    times_only = _hints(columns, lambda name: columns.in_frame(name) == "time")
    return Parser(str(path), columns, partial(read_raw, Path(path), times_only), usual_order)


def _require(wanted: Iterable[str], parser: Parser) -> None:
    if parser.header and (problems := absent(wanted, parser.header, parser.columns)):
        raise UserError("\n".join(f"{parser.source}: {problem}" for problem in problems))
