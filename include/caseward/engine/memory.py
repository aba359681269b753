"""A store in memory, for a backtest. It holds the same tables, and has no rules of its own."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, partial
from itertools import count, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from caseward.cases.events import Events
from caseward.cases.history import seconds
from caseward.cases.revisions import ARRIVAL
from caseward.cases.store import STALE_CASES
from caseward.db.connection import State, Store, Transaction
from caseward.db.tables import Between, Frames, Records, T


class MemoryStore(Store):
    """Begins as a store to which the log has been delivered: each event waits for its time."""

    def __init__(self, name: str, events: pd.DataFrame) -> None:
        self._tx = MemoryTransaction(None, State(name, id=1))  # type: ignore[arg-type]
        self._tx.cache[Events] = LoggedEvents(self._tx, events.assign(**{ARRIVAL: np.arange(len(events))}))
        marks = {"case_id": events["case"], "due": events["time"], "earliest": events["time"], "is_new": True}
        self._tx.append(STALE_CASES, pd.DataFrame(marks))

    @contextmanager
    def changing(self, name: str, target: str | None = None) -> Iterator[Transaction]:
        yield self._tx.on(target)

    reading = changing


@dataclass
class MemoryTransaction(Transaction):
    records: defaultdict[tuple, dict[tuple, Any]] = field(default_factory=lambda: defaultdict(dict))
    frames: dict[tuple, pd.DataFrame] = field(default_factory=dict)
    ids: Iterator[int] = field(default_factory=partial(count, 1))
    keeps_reasons = False
    is_backtest = True

    def find(self, table: Records[T], limit: int | None = None, **where: Any) -> list[T]:
        found = reversed(self.records[self._place(table)].values())
        for column, wanted in where.items():
            found = filter(partial(_has, column, wanted), found)
        return list(map(copy, islice(found, limit)))

    def add(self, table: Records[T], record: T) -> T:
        record = replace(record, id=next(self.ids)) if "id" in table.key else record  # type: ignore[type-var]
        key = (*table.key_of(record).values(), getattr(record, "target_id", None))
        self.records[self._place(table)].setdefault(key, copy(record))
        return record

    def update(self, table: Records[T], record: T, **changes: Any) -> bool:
        rows = self.records[self._place(table)]
        key = (*table.key_of(record).values(), getattr(record, "target_id", None))
        if key in rows:
            rows[key] = replace(rows[key], **changes) if changes else copy(record)
        return key in rows

    def delete(self, table: Records | Frames, **where: Any) -> None:
        if isinstance(table, Frames):
            rows = self._frame(table)
            self.frames[self._place(table)] = rows[~_matching(rows, where)]
            return
        records = self.records[self._place(table)]
        for key in [key for key, each in records.items() if all(_has(*test, each) for test in where.items())]:
            del records[key]

    def read(
        self, table: Frames, *columns: str, order: Sequence[str] = (), limit: int | None = None, **where: Any
    ) -> pd.DataFrame:
        rows = self._frame(table)
        found = np.flatnonzero(_matching(rows, where))
        if order:
            first = seconds(rows[order[0]])[found]
            if limit and limit < len(found):  # Only those that may come first are sorted.
                found = found[first >= np.partition(first, -limit)[-limit]]
            found = found[
                rows[list(order)].take(found).reset_index().sort_values(list(order), ascending=False).index
            ]
        return rows[list(columns or table.types)].take(found[:limit]).reset_index(drop=True)

    def append(self, table: Frames, rows: pd.DataFrame) -> None:
        earlier = self._frame(table)
        if absent := {name: kind for name, kind in table.types.items() if name not in rows}:
            nulls = pa.table({name: pa.nulls(len(rows), kind) for name, kind in absent.items()})
            rows = pd.concat([rows.reset_index(drop=True), nulls.to_pandas()], axis="columns")
        self.frames[self._place(table)] = (
            pd.concat([earlier, rows], ignore_index=True) if len(earlier) else rows
        )

    def analyse(self, table: Frames) -> None:
        pass

    def save_state(self) -> None:
        for key in [key for key in self.cache if isinstance(key, tuple)]:
            del self.cache[key]  # Yesterday's fits.

    def _place(self, table: Records | Frames) -> tuple:
        return table.name, table.owner == "process" or self.target.id

    def _frame(self, table: Frames) -> pd.DataFrame:
        found = self.frames.get(self._place(table))
        return pa.schema(table.types).empty_table().to_pandas() if found is None else found


@dataclass
class LoggedEvents(Events):
    log: pd.DataFrame

    def read(self, case_ids: Sequence[str], attributes: Iterable[str], as_of: datetime) -> pd.DataFrame:
        columns = ["case", "activity", "time", ARRIVAL, *self.columns(None).intersection(attributes)]
        rows = self._rows(case_ids)
        return self.log[columns].take(rows[self._times[rows] <= as_of.timestamp()])

    def replaced(self, case_ids: Sequence[str], attributes: Collection[str]) -> None:
        return None

    def columns(self, case_ids: Sequence[str] | None, filled_before: datetime | None = None) -> set[str]:
        events = self.log
        if filled_before:
            events = events.take(self._rows(case_ids or ()))
            events = events[events["time"] < filled_before].dropna(axis="columns", how="all")
        return set(events) - {"case", "activity", "time", ARRIVAL}

    def activities(self, case_ids: Sequence[str] | None) -> set[str]:
        return set(self.log["activity"].unique())

    def _rows(self, case_ids: Sequence[str]) -> np.ndarray:
        return np.concatenate([np.empty(0, int), *(self._by_case.get(case, ()) for case in case_ids)]).astype(
            int
        )

    @cached_property
    def _by_case(self) -> dict[str, np.ndarray]:
        return self.log.groupby("case").indices

    @cached_property
    def _times(self) -> np.ndarray:
        return seconds(self.log["time"])


def _has(column: str, wanted: Any, record: Any) -> bool:
    value = getattr(record, column)
    if isinstance(wanted, Between):
        start, stop = wanted
        return value is not None and (start is None or value >= start) and (stop is None or value < stop)
    return value in wanted if isinstance(wanted, list | tuple) else value == wanted


def _matching(rows: pd.DataFrame, where: Mapping[str, Any]) -> np.ndarray:
    matching = np.ones(len(rows), bool)
    for column, wanted in where.items():
        values = rows[column].array
        if isinstance(wanted, Between):
            matching &= True if wanted.start is None else values >= wanted.start
            matching &= True if wanted.stop is None else values < wanted.stop
        elif isinstance(wanted, list | tuple):
            values = pa.array(values)
            matching &= pc.is_in(values, pa.array(wanted, values.type)).to_numpy(zero_copy_only=False)
        else:
            matching &= np.asarray(values.isna() if wanted is None else values == wanted)
    return matching
