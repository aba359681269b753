"""The connection, and transactions on one process's data."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Self

import psycopg2
from psycopg2.extras import Json, RealDictCursor

from caseward import environment
from caseward.cases.feed import Feed
from caseward.db.limits import without_time_limits
from caseward.db.schema import migrate
from caseward.db.tables import Frames, Records, T, condition
from caseward.errors import Unreachable, UserError

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]

# Compiling a query costs more than it saves on queries as small as a day's.
SESSION = """
SET LOCAL search_path = caseward; SET LOCAL timezone = 'UTC'; SET LOCAL datestyle = 'ISO';
SET LOCAL jit = off
"""
SNAPSHOT = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
# SQLSTATEs: connection, read-only, deadlock, resources, locks, shutdown, disk, damage, rights.
SERVER_FAULTS = ("08", "25006", "40", "53", "55", "57", "58", "XX", "42501")


@dataclass
class State:
    """A process's row. The defaults are those of a process that has never run."""

    name: str
    id: int | None = None
    clock: datetime | None = None
    revision: int = 0
    feed: Feed = field(default_factory=Feed)


@dataclass
class TargetState:
    name: str
    clock: datetime | None = None
    fingerprint: str | None = None
    labelling: str | None = None
    events: int = 0
    cases: int = 0
    id: int | None = None


TARGETS = Records("targets", TargetState, "process")


@dataclass
class Transaction:
    """On a process, and perhaps a target. In its SQL, `%(process)s` and `%(target)s` are their ids."""

    cursor: RealDictCursor
    state: State
    targets: list[TargetState] = field(default_factory=list)
    target_name: str | None = None
    cache: dict[Any, Any] = field(default_factory=dict)
    """For what the targets can share."""
    acted_at: datetime | None = None
    """The real time, in a step that a person has set going. Its facts and alerts carry that."""
    keeps_reasons = True
    is_backtest = False

    def on(self, target: str | None) -> Self:
        return replace(self, target_name=target)

    @property
    def target(self) -> TargetState:
        named = (each for each in self.targets if each.name == self.target_name)
        return next(named, None) or TargetState(self.target_name or "")

    @property
    def clock(self) -> datetime:
        if self.state.clock is None:
            raise UserError(f"{self.state.name} has no events yet; deliver a log and run it first")
        return self.state.clock

    @property
    def watermark(self) -> datetime:
        """The time up to which the feed is known to be complete."""
        return datetime.fromtimestamp(self.state.feed.watermark or self.clock.timestamp(), UTC)

    @property
    def owners(self) -> dict[str, Any]:
        return {"process": self.state.id, "target": self.target.id}

    def find(self, table: Records[T], limit: int | None = None, **where: Any) -> list[T]:
        """The latest first."""
        sql, values = condition(table.owner, where)
        order = ", ".join(f"{name} DESC" for name in table.key)
        select = f"SELECT {', '.join(table.columns)} FROM {table.name} WHERE {sql} ORDER BY {order}"
        return [table.type(**row) for row in self.rows(f"{select} LIMIT %(limit)s", limit=limit, **values)]

    def first(self, table: Records[T], **where: Any) -> T | None:
        return next(iter(self.find(table, 1, **where)), None)

    def add(self, table: Records[T], record: T) -> T:
        """Returns it with its id. One that is there already is left as it is."""
        values = table.storable({name: getattr(record, name) for name in table.columns if name != "id"})
        number = self.value(
            f"""INSERT INTO {table.name} ({table.owner}_id, {", ".join(values)})
            VALUES (%({table.owner})s, {", ".join(f"%({name})s" for name in values)})
            ON CONFLICT DO NOTHING RETURNING {table.key[0]}""",
            **values,
        )
        return replace(record, id=number) if "id" in table.key else record  # type: ignore[type-var]

    def update(self, table: Records[T], record: T, **changes: Any) -> bool:
        """Writes these changes, or else the whole record. Returns whether the table has it."""
        changes = changes or {name: getattr(record, name) for name in table.columns if name != "id"}
        sql, values = condition(table.owner, table.key_of(record))
        assignments = ", ".join(f"{name} = %({name})s" for name in changes)
        return bool(
            self.execute(
                f"UPDATE {table.name} SET {assignments} WHERE {sql}", **values | table.storable(changes)
            )
        )

    def save(self, table: Records[T], record: T) -> T:
        return record if self.update(table, record) else self.add(table, record)

    def delete(self, table: Records | Frames, **where: Any) -> None:
        sql, values = condition(table.owner, where)
        self.execute(f"DELETE FROM {table.name} WHERE {sql}", **values)

    def read(
        self, table: Frames, *columns: str, order: Sequence[str] = (), limit: int | None = None, **where: Any
    ) -> "pd.DataFrame":
        """With `order`, the rows that are greatest in those columns come first."""
        from caseward.db.frames import copy_out

        sql, values = condition(table.owner, where)
        sql += f" ORDER BY {' DESC, '.join(order)} DESC" if order else ""
        types = {name: table.types[name] for name in columns or table.types}
        query = f"SELECT {', '.join(types)} FROM {table.name} WHERE {sql} LIMIT %(limit)s"
        return copy_out(self, query, types, limit=limit, **values)

    def append(self, table: Frames, rows: "pd.DataFrame") -> None:
        from caseward.db.frames import copy_in

        owner = {f"{table.owner}_id": self.owners[table.owner]} if table.owner else {}
        copy_in(self, table.name, rows.assign(**owner))

    def analyse(self, table: Frames) -> None:
        """Tells the planner of a table's new size, where the next query cannot wait for autovacuum."""
        self.execute(f"ANALYZE (SKIP_LOCKED) {table.name}")

    def save_state(self) -> None:
        sql = """UPDATE processes SET clock = %(clock)s, revision = %(revision)s, feed = %(feed)s
            WHERE id = %(id)s"""
        self.execute(sql, **vars(self.state) | {"feed": Json(vars(self.state.feed))})
        for target in self.targets:
            self.update(TARGETS, target)

    def execute(self, sql: str, /, **values: Any) -> int:
        self.cursor.execute(sql, self.owners | values)
        return self.cursor.rowcount

    def rows(self, sql: str, /, **values: Any) -> list[Row]:
        self.execute(sql, **values)
        return [dict(row) for row in self.cursor]

    def row(self, sql: str, /, **values: Any) -> Row | None:
        return next(iter(self.rows(sql, **values)), None)

    def value(self, sql: str, /, **values: Any) -> Any:
        return next(iter((self.row(sql, **values) or {}).values()), None)

    def column(self, sql: str, /, **values: Any) -> list[Any]:
        """The query's one column. As an array it is far cheaper to fetch than as rows."""
        return self.value(f"SELECT ARRAY({sql})", **values)


class Store:
    def __init__(self, url: str | None = None) -> None:
        url = database_url(url)
        try:
            self._connection = psycopg2.connect(
                url, application_name="caseward", client_encoding="UTF8", connect_timeout=15
            )
        except psycopg2.ProgrammingError:
            # The driver's message would quote the URL, password and all.
            raise UserError("the database URL is not like postgresql://user:password@host/name") from None
        except psycopg2.OperationalError as error:
            problem = " ".join(str(error).split())
            raise Unreachable(f"the database cannot be reached; check its URL: {problem}") from None
        with _explained():
            migrate(self._connection, url)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def changing(self, name: str, target: str | None = None) -> Iterator[Transaction]:
        """A transaction that holds the process's lock, so that its steps run one at a time."""
        with self.beside(name, lock="FOR NO KEY UPDATE") as tx:
            yield tx.on(target)

    @contextmanager
    def acting(
        self, name: str, target: str | None = None, at: datetime | None = None
    ) -> Iterator[Transaction]:
        """A change that a person makes: now, unless they made it elsewhere a little earlier."""
        with self.changing(name, target) as tx:
            yield replace(tx, acted_at=at or datetime.now(UTC))

    @contextmanager
    def beside(self, name: str, lock: str = "") -> Iterator[Transaction]:
        """A transaction that may write while a step runs, as the outbox must."""
        with self._cursor() as cursor:
            while not (tx := _begun(cursor, name, lock)).state.id:
                tx.execute("INSERT INTO processes (name) VALUES (%(name)s) ON CONFLICT DO NOTHING", name=name)
            yield tx

    @contextmanager
    def reading(self, name: str, target: str | None = None) -> Iterator[Transaction]:
        """One consistent view, which waits for no step."""
        with self._cursor() as cursor:
            yield _begun(cursor, name, first=SNAPSHOT).on(target)

    @contextmanager
    def _cursor(self) -> Iterator[RealDictCursor]:
        with _explained(), self._connection, self._connection.cursor(cursor_factory=RealDictCursor) as cursor:
            yield cursor


def _begun(cursor: RealDictCursor, name: str, lock: str = "", first: str = "") -> Transaction:
    tx = Transaction(cursor, State(name))
    settings = f"{first}; {SESSION}; {without_time_limits(cursor.connection)}"
    if row := tx.row(f"{settings}; SELECT * FROM processes WHERE name = %(name)s {lock}", name=name):
        tx.state = State(feed=Feed(**row.pop("feed")), **row)
        tx.targets = tx.find(TARGETS)[::-1]
    return tx


@contextmanager
def _explained() -> Iterator[None]:
    """Turns the failures that are the server's, and no fault of the program, into messages."""
    try:
        yield
    except Exception as error:
        cause = getattr(error, "orig", error)  # A migration's errors come wrapped.
        lost = "" if isinstance(cause, psycopg2.ProgrammingError) else "08"
        if not isinstance(cause, psycopg2.Error) or not (cause.pgcode or lost).startswith(SERVER_FAULTS):
            raise
        problem = cause.diag.message_primary or "the connection was lost"
        raise Unreachable(
            f"the database failed: {problem}. The step was undone; mend the cause and run it again"
        ) from None


def database_url(given: str | None = None) -> str:
    """The given URL, the configured one, or that of the embedded cluster, which it starts."""
    if url := given or environment.database_url():
        return re.sub(r"^postgresql\+\w+://", "postgresql://", url)
    from caseward.db.embedded import Cluster

    return Cluster(environment.home()).url()
