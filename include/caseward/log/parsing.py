"""From raw rows, whatever their source, to events."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from caseward.log import identity, values
from caseward.log.measures import BOUNDS, is_blank, out_of_bounds, reason
from caseward.log.naming import by_frame_name, numbered, originals_of, refuse_absent
from caseward.log.raw import RawRows, Unreadable, UnreadableSource
from caseward.log.shaping.rows import Shaper
from caseward.log.times import read_times, settle_day_first, typed_times, with_clocks
from caseward.process.columns import Columns

REJECTED = {"line": "int64", "reason": "str", "fault": "str", "row": object, "key": "str"}
NO_REJECTED = pd.DataFrame(columns=list(REJECTED)).astype(REJECTED)


@dataclass(frozen=True)
class Chunk:
    events: pd.DataFrame
    """The good rows as an event frame. Chunks of one source may differ in their attributes."""
    keys: pd.Series
    """Per good row, its identity: 32 hexadecimal characters."""
    lines: np.ndarray
    """Per good row, its line in the file, or its number where the format has no lines."""
    rejected: pd.DataFrame
    """The bad rows, as `rejected_rows` gives them."""
    rows: RawRows
    """All of them, as the source gave them."""
    good: RawRows
    """The good rows before they were parsed: shaped, and one for each of `events`."""
    mends: tuple[str, ...] = ()
    """The keys of the quarantined rows that these rows were exported as."""
    day_first: bool | None = None
    """The order of day and month, if dates have settled it and no setting."""

    def keeping(self, which: np.ndarray) -> "Chunk":
        """With only some of its good rows."""
        events, keys, lines = self.events[which], self.keys[which], self.lines[which]
        return replace(self, events=events, keys=keys, lines=lines, good=_only(self.good, which))


@dataclass(frozen=True)
class Parsed:
    texts: dict[str, tuple[pa.Array, pa.Array]]
    """Per column but the time, its distinct values, and each good row's index into them."""
    time: np.ndarray
    good: np.ndarray
    bad: dict[int, str]
    """By row index, the first measure that is out of bounds."""


class Parser:
    """Reads the batches of one source in order.

    `whole_source` gives all of its batches afresh, and `usual_order` the `day_first` of earlier deliveries.
    They are called only for dates like 01/02/2024.
    """

    def __init__(
        self,
        source: str,
        columns: Columns,
        whole_source: Callable[[], Iterable[RawRows]],
        usual_order: Callable[[], bool | None] = lambda: None,
    ) -> None:
        self.source, self.columns = source, columns
        self.settled_order: bool | None = None
        self.header: dict[str, None] = {}
        """The source's names for the columns seen so far."""
        self.day_first = cache(partial(self._settle_day_first, whole_source, usual_order))
        self._keys, self._shaper = identity.Keys(), Shaper(columns)
        self._id = columns.in_frame(columns.id) if columns.id else None

    def chunk(self, source: RawRows) -> Chunk:
        rows = self._shaped(source)
        parsed = self._parse(rows, None)
        events, good = self._events(parsed), _only(rows, parsed.good)
        frame, keys = events.to_pandas(use_threads=False), self._keys_of(events, parsed).to_pandas()
        rejected = self._rejected(rows, parsed.bad)
        return Chunk(frame, keys, good.lines, rejected, source, good, day_first=self.settled_order)

    def events(self, source: RawRows, only: Collection[str] | None) -> tuple[pa.Table, RawRows, int]:
        """The cheap way: good rows with these attributes and no keys, the same raw, and the bad count."""
        rows = self._shaped(source)
        parsed = self._parse(rows, only)
        return pa.table(self._events(parsed)), _only(rows, parsed.good), len(parsed.bad)

    def _shaped(self, rows: RawRows) -> RawRows:
        try:
            return self._shaper.shaped(rows)
        except Unreadable as error:
            raise UnreadableSource(self.source, error) from None

    def _keys_of(self, events: pa.RecordBatch, parsed: Parsed) -> pa.Array:
        shape, case = self.columns.shape, events["case"]
        if self._id:
            return identity.keys_of_ids(self._id, events[self._id])
        if shape.times:  # The next snapshot may have another time and other values for the same event.
            return identity.keys_of_steps(case, events["activity"])
        names, activity = events.schema.names[3:], events["activity"]
        if audit := shape.audit:  # A change is the same whatever else is exported beside it.
            own = map(self.columns.in_frame, filter(None, (audit.field_column, audit.new_column, audit.old)))
            names, activity = set(own) & set(names), pa.repeat("", len(events))
        attributes = {name: parsed.texts[name] for name in names}
        return self._keys.of(identity.content_texts(case, activity, parsed.time, attributes))

    def _parse(self, rows: RawRows, only: Collection[str] | None) -> Parsed:
        roles = [self.columns.in_frame(name) for name in self.columns.roles.values()]
        try:
            table = by_frame_name(rows.table, self.columns)
            if not self.header and not is_blank(rows.table).all():
                refuse_absent(list(self.columns.roles.values()), rows.table.schema.names, self.columns)
            if self.header or set(roles) <= set(table):
                self.header |= dict.fromkeys(numbered(name.strip() for name in rows.table.schema.names))
            table = dict.fromkeys(roles, pa.chunked_array([pa.nulls(len(rows.lines), pa.string())])) | table
            time = self._times(table.pop("time").combine_chunks(), table)
        except Unreadable as error:
            raise UnreadableSource(self.source, error) from None
        texts = {
            name: values.distinct_texts(column.combine_chunks(), self.columns)
            for name, column in table.items()
            if only is None or name in only or name in roles
        }
        failures = out_of_bounds(texts, time, rows.malformed, self._id)
        good = np.ones(len(time), bool)
        timeless = np.flatnonzero(np.isnat(time))
        good[timeless[is_blank(rows.table.take(timeless))]] = False
        bad: dict[int, str] = {}
        for name in filter(failures.__contains__, reversed(BOUNDS)):
            bad |= dict.fromkeys(np.flatnonzero(failures[name] & good).tolist(), name)
        good[list(bad)] = False
        if not good.all():
            texts = {name: (distinct, indices.filter(good)) for name, (distinct, indices) in texts.items()}
        return Parsed(texts, time[good], good, dict(sorted(bad.items())))

    def _times(self, column: pa.Array, others: dict[str, pa.ChunkedArray]) -> np.ndarray:
        if pa.types.is_timestamp(column.type):
            times = typed_times(column)
        else:
            times = read_times(
                self._texts(column), self.day_first, self.columns.time_format, self.columns.timezone
            )
        if self.columns.time_of_day:
            clocks = others[self.columns.in_frame(self.columns.time_of_day)].combine_chunks()
            times = with_clocks(times, self._texts(clocks), self.columns.time_of_day_digits)
        return times.in_utc(self.columns.timezone)

    def _texts(self, column: pa.Array) -> pa.Array:
        return values.trimmed(values.as_text(column), self.columns)

    def _settle_day_first(
        self, whole_source: Callable[[], Iterable[RawRows]], usual: Callable[[], bool | None]
    ) -> bool:
        time_format = self.columns.time_format or ""
        if self.columns.day_first is not None:
            return self.columns.day_first
        if "%d" in time_format and "%m" in time_format and not time_format.startswith(("%Y", "%y")):
            return time_format.index("%d") < time_format.index("%m")
        shape = self.columns.shape
        batches = map(self._shaper.shaped, whole_source()) if shape.explode else whole_source()
        tables = (by_frame_name(rows.table, self.columns) for rows in batches)
        names = {"time", *map(self.columns.in_frame, shape.times)}
        times = (
            values.as_text(table[name].combine_chunks()) for table in tables for name in names & set(table)
        )
        self.settled_order = settle_day_first(map(pc.utf8_trim_whitespace, times), usual())
        return self.settled_order is not False

    def _events(self, parsed: Parsed) -> pa.RecordBatch:
        events = {"case": None, "activity": None, "time": pa.array(parsed.time, pa.timestamp("us", "UTC"))}
        texts = {name: distinct for name, (distinct, _) in parsed.texts.items()}
        names = {name: texts.pop(name) for name in ("case", "activity", self._id) if name in texts}
        spelt = dict(zip(names, values.together(values.as_name, [*names.values()]), strict=True))
        spelt |= zip(texts, values.as_attributes([*texts.values()], self.columns.decimal), strict=True)
        events |= {name: spelt[name].take(indices) for name, (_, indices) in parsed.texts.items()}
        return pa.record_batch(events)

    def _rejected(self, rows: RawRows, bad: dict[int, str]) -> pd.DataFrame:
        originals = originals_of(rows.table.take(np.array(list(bad), np.int64)))
        reasons, faults = (
            [
                rows.malformed.get(index) or reason(failed, row, self.columns, quoting)
                for (index, failed), row in zip(bad.items(), originals, strict=True)
            ]
            for quoting in (True, False)
        )
        return rejected_rows(rows.lines[list(bad)], originals, reasons, faults, self._keys)


def _only(rows: RawRows, which: np.ndarray) -> RawRows:
    return RawRows(rows.table if which.all() else rows.table.filter(which), rows.lines[which], is_shaped=True)


def rejected_rows(
    lines: np.ndarray, rows: list[dict[str, str]], reasons: list[str], faults: list[str], keys: identity.Keys
) -> pd.DataFrame:
    """A `row` is its text under the source's header. A `fault` is its `reason`, less any quotation."""
    if not rows:  # Making a frame would be a tenth of a request to the service.
        return NO_REJECTED.copy(deep=False)
    own_keys = keys.of(pa.array(map(identity.rejected_text, rows), pa.string())).to_pandas()
    rejected = pd.DataFrame({"line": lines, "reason": reasons, "fault": faults, "row": rows, "key": own_keys})
    return rejected.astype(REJECTED)
