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
from caseward.events.sources.database.checksums import Expression, checksums, partition_of, prefix_of
from caseward.events.store.cursors import Position
from caseward.log.raw import RawRows
from caseward.log.values import spell
from caseward.process.columns import Columns
from caseward.process.settings import nearest
from caseward.process.source import SqlSource

CELLS_AT_ONCE = 500_000
SERIALS_BACK = 1_000
LONGEST_LIST = 1_000  # Oracle's limit for IN
DATE_LENGTH = len("31. 12. 2024")
FROM_TEXT: dict[str, Any] = {
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "int": int,
    "float": float,
    "Decimal": Decimal,
    "str": str,
}


class SourceTable:
    def __init__(self, connection: sa.Connection, settings: SqlSource, columns: Columns) -> None:
        self._connection, self._lookback = connection, settings.lookback
        cursor = settings.cursor or columns.time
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
        times = set(map(columns.in_frame, columns.shape.times or [columns.time]))
        self._times = [name for name in self.header if columns.in_frame(name) in times]
        roles = {*map(columns.in_frame, columns.roles.values()), *times}
        self._roles = {
            columns.in_frame(name): name for name in self.header if columns.in_frame(name) in roles
        }

    def unread(self, position: Position | None, as_of: datetime) -> tuple[Expression, Position | None]:
        """Which rows to read after this position, and the position after them.

        The checksums are taken before the rows are read, so a row that comes meanwhile changes the next ones.
        """
        if (start := self._next_start(as_of)) is None:
            return sa.true(), None
        partition = partition_of(self._cursor, start, self._connection.dialect.name)
        identity = self._columns(*self.primary_key, *self._roles.values())
        sums = checksums(self._connection, self._rows, partition, identity)
        following = Position(type(start).__name__, str(start), {str(key): sums[key] for key in sums})
        if not position or position.kind != following.kind:
            return sa.true(), following

        wanted = [self._cursor >= FROM_TEXT[position.kind](position.start)]
        changed = [key for key in sums if sums[key] != position.checksums.get(str(key))]
        if None in changed:
            changed.remove(None)
            wanted.append(partition.is_(None))
        if changed:
            wanted.append(partition.in_(changed) if len(changed) <= LONGEST_LIST else partition >= changed[0])
        return sa.or_(*wanted), following

    def dates(self) -> list[RawRows]:
        """How the times begin, if they are text: enough to settle the order of day and month."""
        return [rows for name in self._times for rows in self._dates_in(name)]

    def _dates_in(self, name: str) -> list[RawRows]:
        time: Expression = sa.column(name)
        if isinstance(self._connection.scalar(self._select(time).where(time.is_not(None)).limit(1)), date):
            return []
        beginnings = self._select(prefix_of(time, DATE_LENGTH, self._connection.dialect.name)).distinct()
        is_iso = sa.cast(time, sa.String(255)).like("____-__-__%")
        found = self._connection.scalars(beginnings.where(~is_iso)).all()
        return [RawRows(pa.table([_as_array(found)], [name]), np.arange(len(found)))]

    def read(self, wanted: Expression) -> Iterator[RawRows]:
        """This must be the connection's last query: on MySQL, another would end the stream in silence."""
        query = self._select(sa.text("*")).where(wanted).order_by(*self._columns(*self.primary_key))
        size, line = max(CELLS_AT_ONCE // len(self.header), 1), 1
        with self._connection.execute(query, execution_options={"yield_per": size}) as result:
            for rows in result.partitions(size):
                arrays = [_as_array(values) for values in zip(*rows, strict=True)]
                yield RawRows(pa.table(arrays, self.header), np.arange(line, line + len(rows)))
                line += len(rows)

    def _next_start(self, as_of: datetime) -> Any:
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
            return _like(newest, max(time, datetime(1900, 1, 1, tzinfo=time.tzinfo)) - self._lookback)
        return newest if isinstance(newest, str) else newest - SERIALS_BACK

    def _columns(self, *others: str) -> list[Expression]:
        """The cursor and these, each once, since SQL Server refuses `ORDER BY id, id`."""
        return [sa.column(name) for name in dict.fromkeys([self._cursor.name, *others])]

    def _select(self, what: Any) -> sa.Select:
        return sa.select(what).select_from(self._rows)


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
