"""Reshaping each row of a source by itself, into no row, one or several."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from caseward.log import values
from caseward.log.measures import is_blank
from caseward.log.naming import refuse_absent, texts_by_frame_name
from caseward.log.raw import SURPLUS, RawRows
from caseward.log.shaping.case_table import read_cases, with_case_columns
from caseward.log.shaping.nested import item_columns, items_of
from caseward.process.columns import Columns
from caseward.process.shape import TIDY, Audit

ORIGIN = "\0origin"
"""While it is reshaped, each row carries the index of its source row. No heading holds a NUL."""


class Shaper:
    """Reshapes the batches of one source. Its steps work on text, under the event frame's names."""

    def __init__(self, columns: Columns) -> None:
        self._columns, self._shape = columns, columns.shape

    def shaped(self, rows: RawRows) -> RawRows:
        """Each new row has the line of its source row. A malformed row stays whole, to be rejected."""
        if self._shape == TIDY or rows.is_shaped or (blank := is_blank(rows.table)).all():
            return rows
        if len(rows.malformed) < len(blank):
            refuse_absent(self._required(rows), rows.table.schema.names, self._columns)
        source = pa.table(texts_by_frame_name(rows.table, self._columns) | {ORIGIN: np.arange(len(blank))})
        malformed = {index: problem for index, problem in rows.malformed.items() if not blank[index]}
        table = source.filter(~blank & ~np.isin(np.arange(len(source)), list(malformed)))
        for name in self._shape.explode:
            table = self._exploded(table, name, malformed)
        table = self._reshaped(table)
        if SURPLUS in rows.table.schema.names:
            source = source.append_column(SURPLUS, rows.table[SURPLUS].cast(pa.string()))
        if malformed:
            table = pa.concat_tables([table, source.take(list(malformed))], promote_options="default")
        origins = table[ORIGIN].to_numpy()
        if (np.diff(origins) < 0).any():
            table, origins = table.take(np.argsort(origins, kind="stable")), np.sort(origins)
        table = table.drop_columns(ORIGIN)
        return RawRows(
            table.rename_columns(list(map(self._columns.in_header, table.column_names))),
            rows.lines[origins],
            {int(origins.searchsorted(index)): problem for index, problem in malformed.items()},
            is_shaped=True,
        )

    def _required(self, rows: RawRows) -> list[str]:
        """Where empty columns are left out, only those without which all rows would vanish in silence."""
        shape = self._shape
        if shape.explode or not rows.omits_empty:
            return self._columns.in_source
        field = shape.audit.field if shape.audit else None
        return [self._columns.case, *filter(None, [field])]

    def _reshaped(self, table: pa.Table) -> pa.Table:
        shape = self._shape
        if shape.cases and "case" in table.column_names:
            table = with_case_columns(table, self._cases, self._columns)
        for name, kept in shape.keep.items():
            table = table.filter(self._is_among(table, name, kept))
        for name, skipped in shape.skip.items():
            table = table.filter(~self._is_among(table, name, skipped))
        if shape.times:
            table = self._row_per_time(table)
        elif shape.audit:
            table = self._changes(table if shape.audit.field else self._row_per_field(table), shape.audit)
        elif shape.activity_from:
            table = _with(table, "activity", self._joined(table, shape.activity_from))
        if shape.names:
            table = _with(table, "activity", self._named(table, self._columns.activity))
        for name in set(map(self._columns.in_frame, self._columns.roles.values())) - set(table.column_names):
            table = _with(table, name, pa.nulls(len(table), pa.string()))  # Each row is then a bad one.
        return _without(table, map(self._columns.in_frame, shape.drop))

    def _exploded(self, table: pa.Table, name: str, malformed: dict[int, str]) -> pa.Table:
        lists = list(map(items_of, self._column(table, name).to_pylist()))
        for origin, items in zip(table[ORIGIN].to_pylist(), lists, strict=True):
            if items is None:
                malformed[origin] = f"its '{name}' is not a JSON list of objects"
        cells, parents = item_columns([items or [] for items in lists], name)
        table = _without(table, [self._columns.in_frame(name)]).take(parents)
        for key, column in cells.items():
            table = _with(table, self._columns.in_frame(key), column)
        return table.filter(~np.isin(table[ORIGIN].to_numpy(), list(malformed)))

    def _row_per_time(self, table: pa.Table) -> pa.Table:
        """The times are no attributes, since each would tell the events before it of the future."""
        times = {name: self._column(table, name) for name in self._shape.times}
        filled = np.array([_is_filled(column) for column in times.values()])
        filled[0] |= ~filled.any(axis=0)  # A case without any time is a bad row, and not a silent loss.
        clocks, in_frame = self._shape.clocks, self._columns.in_frame
        rest, parts = _without(table, map(in_frame, [*times, *clocks.values()])), []
        for (name, column), present in zip(times.items(), filled, strict=True):
            part = _with(_with(rest, "activity", pa.repeat(name, len(rest))), "time", column)
            if name in clocks:
                part = _with(
                    part, in_frame(self._columns.time_of_day or ""), self._column(table, clocks[name])
                )
            parts.append(part.filter(present))
        return pa.concat_tables(parts, promote_options="default")

    def _row_per_field(self, table: pa.Table) -> pa.Table:
        """Where each field is a column, a filled cell is a change."""
        audit, in_frame = self._shape.audit, self._columns.in_frame
        assert audit is not None
        parts = []
        for name in (self._columns.activity, *audit.events, *audit.attributes):
            new = self._column(table, name)
            part = _with(table, in_frame(audit.field_column), pa.repeat(name, len(table)))
            parts.append(_with(part, in_frame(audit.new_column), new).filter(_is_filled(new)))
        return pa.concat_tables(parts)

    def _changes(self, table: pa.Table, audit: Audit) -> pa.Table:
        """A status change is called by its new value, and any other by its field, until `assembly`."""
        status, in_frame = self._columns.activity, self._columns.in_frame
        wanted = [status, *audit.events, *audit.attributes]
        table = table.filter(self._is_among(table, audit.field_column, wanted))
        field, new = self._column(table, audit.field_column), self._column(table, audit.new_column)
        is_status = self._is_among(table, audit.field_column, [status])
        table = _with(table, "activity", pc.if_else(is_status, new, field))
        for name in audit.attributes:
            is_own = self._is_among(table, audit.field_column, [name])
            table = _with(table, in_frame(name), pc.if_else(is_own, new, None))
        return table

    def _joined(self, table: pa.Table, names: Iterable[str]) -> pa.Array:
        parts = [self._column(table, name).fill_null("") for name in names]
        # An empty part leaves no separator behind.
        joined = pc.utf8_trim(pc.binary_join_element_wise(*parts, "\x1f"), "\x1f")
        return pc.replace_substring_regex(joined, "\x1f+", " / ")

    def _named(self, table: pa.Table, name: str) -> pa.Array:
        return named(values.as_name(self._column(table, name)), self._shape.names)

    def _is_among(self, table: pa.Table, name: str, wanted: Iterable[str]) -> np.ndarray:
        cells = values.as_name(self._column(table, name)).fill_null("")
        among = pa.array([text.strip() for text in wanted], pa.string())
        return pc.is_in(pc.utf8_lower(cells), pc.utf8_lower(among)).to_numpy(zero_copy_only=False)

    def _column(self, table: pa.Table, name: str) -> pa.Array:
        """Trimmed, with null for a missing value. JSON leaves out a key that has none."""
        if (in_frame := self._columns.in_frame(name)) not in table.column_names:
            return pa.nulls(len(table), pa.string())
        return values.trimmed(table[in_frame].combine_chunks(), self._columns)

    @cached_property
    def _cases(self) -> pa.Table:
        assert self._shape.cases is not None
        return read_cases(self._shape.cases, self._columns)


def named(codes: pa.Array, names: dict[str, str]) -> pa.Array:
    """A code that has no name stays as it is."""
    places = pc.index_in(pc.utf8_lower(codes), pc.utf8_lower(pa.array(list(names), pa.string())))
    return pc.coalesce(pa.array(list(names.values()), pa.string()).take(places), codes)


def _is_filled(column: pa.Array) -> np.ndarray:
    return column.is_valid().to_numpy(zero_copy_only=False)


def _with(table: pa.Table, name: str, column: pa.Array) -> pa.Table:
    return _without(table, [name]).append_column(name, column)


def _without(table: pa.Table, names: Iterable[str]) -> pa.Table:
    return table.drop_columns(list(set(names) & set(table.column_names)))
