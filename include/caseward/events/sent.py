"""Reading the events of a request, as a delivery in JSON Lines is read."""

import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from threading import Lock
from typing import Any

import pandas as pd
import pyarrow as pa

from caseward.db.connection import Transaction
from caseward.errors import UserError
from caseward.events import erasure
from caseward.events.store import batches
from caseward.log.formats import json_lines
from caseward.log.judging import Judge
from caseward.log.parsing import Chunk, Parser
from caseward.log.raw import Hints, RawRows, Unreadable, UnreadableSource
from caseward.process import Process
from caseward.process.expectations import Expectation

ABOUT_ROWS = ("_column_values_", "_column_value_lengths_", "_column_pair_", "_multicolumn_", "_within_record")
_great_expectations = Lock()
"""Its context is shared, and is not made for threads."""


class BadEvents(UserError):
    def __init__(self, causes: Mapping[int | None, str]) -> None:
        super().__init__("; ".join(causes.values()))
        self.causes = causes
        """By the event's index in the request. None stands for all of them."""


def read_sent(tx: Transaction, process: Process, events: Sequence[Mapping[str, Any]], now: datetime) -> Chunk:
    """Refuses them all if one is bad, since the sender is there to hear it. A forgotten case is left out."""
    try:
        text = "\n".join(map(json.dumps, events)).encode()
        [rows] = json_lines.read(io.BufferedReader(io.BytesIO(text)), Hints(tuple(process.columns.in_source)))
        chunk = Parser("", process.columns, lambda: [rows], partial(batches.usual_order, tx)).chunk(rows)
    except (Unreadable, UnreadableSource) as error:
        raise BadEvents({None: str(getattr(error, "cause", error))}) from None
    except RecursionError:
        raise BadEvents({None: "it is nested too deeply"}) from None
    judge = Judge(process.columns, list(filter(_refuses_rows, process.expectations)))
    # A sender may leave out a key that has no value.
    judge.add(*_with_empty(chunk, [name for name in sorted(judge.wanted) if name not in chunk.events]))
    periods = batches.stored_periods(tx)
    with _great_expectations:
        verdict = judge.verdict(periods, now)

    causes: dict[int | None, str] = {}
    for result, lines in verdict.results:
        if result.action:
            unexpected = dict.fromkeys((lines - 1).tolist(), f"it fails {result.title}")
            causes |= unexpected or {None: result.failure}
    for rejected in (verdict.rejected, chunk.rejected):
        if len(rejected):
            causes |= dict(zip((rejected["line"] - 1).tolist(), rejected["reason"], strict=True))
    if causes:
        raise BadEvents(causes)
    if forgotten := erasure.forgotten_among(tx, chunk.events["case"].tolist()):
        return chunk.keeping(~chunk.events["case"].isin(forgotten).to_numpy())
    return chunk


def _with_empty(chunk: Chunk, names: list[str]) -> tuple[RawRows, pd.DataFrame]:
    table, events = chunk.good.table, chunk.events
    for name in names:
        table = table.append_column(name, pa.nulls(len(table), pa.string()))
        events = events.assign(**{name: pd.Series(dtype="str")})
    return replace(chunk.good, table=table), events


def _refuses_rows(expectation: Expectation) -> bool:
    """One about a whole delivery, such as its mean or its number of rows, says nothing of a request."""
    return expectation.on_failure != "warn" and any(part in expectation.type for part in ABOUT_ROWS)
