"""A source's table or query, read from a cursor value on.

Cursor values are only compared by the source and in its own terms, so its time zone does not matter.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from caseward.errors import UserError
from caseward.log.raw import RawRows
from caseward.log.values import spell
from caseward.process.settings import nearest
from caseward.process.source import SqlSource
from caseward.store.cursors import Position

CELLS_AT_ONCE = 500_000
SERIALS_BACK = 1_000
FROM_TEXT: dict[str, Any] = {
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "int": int,
    "float": float,
    "Decimal": Decimal,
    "str": str,
}


class SourceTable:
    def __init__(self, connection: sa.Connection, settings: SqlSource, cursor: str) -> None:
        self._connection, self._lookback = connection, settings.lookback
        self._rows: sa.FromClause
        schema, _, name = (settings.table or "").rpartition(".")
        if settings.query:
            # A colon would be taken for a parameter, and a last comment would swallow the bracket.
            query = settings.query.strip().removesuffix(";").replace(":", r"\:") + "\n"
            self._rows = sa.text(query).columns().subquery("events")
        else:
            self._rows = sa.table(name, schema=schema or None)
        self.header = list(connection.execute(self._select(sa.text("*")).where(sa.false())).keys())
        names = {name.casefold(): name for name in self.header}
        if cursor.casefold() not in names:
            raise UserError(f"source.sql.cursor: there is no column '{cursor}'; {nearest(cursor, names)}")
        self._cursor: sa.ColumnClause[Any] = sa.column(names[cursor.casefold()])
        self.primary_key: list[str] = []
        if settings.table:
            with suppress(sa.exc.NoSuchTableError, NotImplementedError):
                key = sa.inspect(connection).get_pk_constraint(name, schema or None)
                self.primary_key = key["constrained_columns"]

    def next_position(self, as_of: datetime) -> Position | None:
        """Taken before the rows are read, so that whatever it counts is either read or found to be late."""
        newest = self._connection.scalar(self._select(sa.func.max(self._cursor)))
        # A row that is dated years ahead must not carry the cursor with it.
        if (time := _as_time(newest)) and time.date() > as_of.date():
            tomorrow = _like(newest, as_of + timedelta(days=1))
            newest = self._connection.scalar(
                self._select(sa.func.max(self._cursor)).where(self._cursor < tomorrow)
            )
        if newest is None:
            return None
        if type(newest).__name__ not in FROM_TEXT:
            raise UserError(f"source.sql.cursor: '{self._cursor.name}' is neither a time nor a number")
        if time := _as_time(newest):
            start = _like(newest, max(time, datetime(1900, 1, 1, tzinfo=time.tzinfo)) - self._lookback)
        else:
            start = newest if isinstance(newest, str) else newest - SERIALS_BACK
        return Position(type(start).__name__, str(start), self._count_before(start))

    def has_late_rows(self, position: Position) -> bool:
        return self._count_before(_value(position)) > position.rows_before

    def read(self, position: Position | None) -> Iterator[RawRows]:
        query = self._select(sa.text("*")).order_by(self._cursor, *map(sa.column, self.primary_key))
        if position:
            query = query.where(self._cursor >= _value(position))
        size, line = max(CELLS_AT_ONCE // len(self.header), 1), 1
        with self._connection.execute(query, execution_options={"yield_per": size}) as result:
            for rows in result.partitions(size):
                arrays = [_as_array(values) for values in zip(*rows, strict=True)]
                yield RawRows(pa.table(arrays, self.header), np.arange(line, line + len(rows)))
                line += len(rows)

    def _count_before(self, start: Any) -> int:
        before = sa.or_(self._cursor < start, self._cursor.is_(None))
        return self._connection.execute(self._select(sa.func.count()).where(before)).scalar_one()

    def _select(self, what: Any) -> sa.Select:
        return sa.select(what).select_from(self._rows)


def _value(position: Position) -> Any:
    return FROM_TEXT[position.kind](position.start)


def _as_time(value: Any) -> datetime | None:
    if isinstance(value, date) or (isinstance(value, str) and value[4:5] == "-"):
        with suppress(ValueError):
            return datetime.fromisoformat(str(value))
    return None


def _like(value: Any, time: datetime) -> Any:
    """The time in the type of a cursor value. As text it is a date, which sorts before its day's times."""
    if isinstance(value, datetime):
        return time.astimezone(UTC) if value.tzinfo else time.replace(tzinfo=None)
    return time.date() if isinstance(value, date) else time.date().isoformat()


def _as_array(values: Sequence[Any]) -> pa.Array:
    """Spelt value by value, so that a row's text never depends on the rows that are read with it."""
    if set(map(type, values)) - {type(None)} in ({str}, {datetime}, {int}):
        with suppress(OverflowError):
            return pa.array(values)
    plain = (bytes(value) if isinstance(value, memoryview) else value for value in values)
    return pa.array([None if value is None else spell(value) for value in plain], pa.string())
