"""Reading a log file: chunk by chunk for the store, or whole for an analysis."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from caseward.errors import UserError
from caseward.log.formats import read_raw
from caseward.log.judging import Judge
from caseward.log.mending import taken_back
from caseward.log.naming import absent
from caseward.log.parsing import Chunk, Parser
from caseward.log.raw import Hints, Unreadable, UnreadableSource
from caseward.log.shaping.assembly import assembled, assembly_columns
from caseward.process.columns import Columns
from caseward.process.expectations import Expectation
from caseward.process.shape import TIDY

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


def read_events(
    path: Path, columns: Columns, only: Iterable[str] | None = None, expectations: Sequence[Expectation] = ()
) -> pd.DataFrame:
    """The file's good events, with all attributes or `only` these. Of rows with one id, the last."""
    asked = None if only is None else list(only)
    names = [columns.in_frame(name) for name in [*columns.roles.values(), *(asked or ())]]
    parser, judge = _parser(path, columns), Judge(columns, expectations)
    wanted = {*names, *judge.wanted, *map(columns.in_frame, assembly_columns(columns))}
    tables, lines, bad_rows = [NO_EVENTS.empty_table()], [np.empty(0, np.int64)], 0
    hints = _hints(columns, lambda name: asked is None or columns.in_frame(name) in wanted)
    for rows in read_raw(Path(path), hints):
        table, good, bad = parser.events(rows, None if asked is None else wanted)
        judge.add(good, table.to_pandas(use_threads=False))
        tables.append(table)
        lines.append(good.lines)
        bad_rows += bad
    _require(asked or (), parser)
    verdict = judge.verdict()
    if bad_rows := bad_rows + len(verdict.rejected):
        logger.warning("%s: left out %d bad rows; `caseward check` shows why", path, bad_rows)
    for result, _ in verdict.results:
        if result.action in ("hold", "warn"):
            logger.warning("%s: %s", path, result.failure)
    tables.append(pa.schema({name: pa.string() for name in names if name != "time"}).empty_table())
    events = pa.concat_tables(tables, promote_options="default").combine_chunks().to_pandas(use_threads=False)
    if len(verdict.rejected):
        events = events[~np.isin(np.concatenate(lines), verdict.rejected["line"])]
    if columns.id:
        events = events.drop_duplicates(["case", columns.in_frame(columns.id)], keep="last")
    return assembled(events, columns)


def has_day_first(path: Path, columns: Columns) -> bool:
    """How `read_events` reads a date like 01/02/2024 in this file."""
    try:
        return _parser(path, columns).day_first()
    except Unreadable as error:
        raise UnreadableSource(path, error) from None


def _hints(columns: Columns, wants: Callable[[str], bool]) -> Hints:
    wants = wants if columns.shape == TIDY else lambda name: True
    return Hints(tuple(columns.in_source), columns.encoding, columns.sheet, wants, columns.shape.object_type)


def _parser(path: Path, columns: Columns, usual_order: bool | None = None) -> Parser:
    times_only = _hints(columns, lambda name: columns.in_frame(name) == "time")
    return Parser(str(path), columns, partial(read_raw, Path(path), times_only), lambda: usual_order)


def _require(wanted: Iterable[str], parser: Parser) -> None:
    if parser.header and (problems := absent(wanted, parser.header, parser.columns)):
        raise UserError("\n".join(f"{parser.source}: {problem}" for problem in problems))
