"""The connection, and transactions on one process's data."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Self

import psycopg2
from psycopg2.extras import RealDictCursor

from caseward import environment
from caseward.errors import Unreachable, UserError
from caseward.feed.feed import Feed
from caseward.store.schema import migrate

Row = dict[str, Any]

# Compiling a query costs more than it saves on queries as small as a day's.
SESSION = """
SET LOCAL search_path = caseward; SET LOCAL timezone = 'UTC'; SET LOCAL datestyle = 'ISO';
SET LOCAL jit = off
"""
# SQLSTATEs: connection, read-only, deadlock, resources, locks, shutdown, disk, damage, rights.
SERVER_FAULTS = ("08", "25006", "40", "53", "55", "57", "58", "XX", "42501")


@dataclass
class State:
    """A process's row. The defaults are those of a process that has never run."""

    name: str
    id: int | None = None
    clock: datetime | None = None
    question: str | None = None
    revision: int = 0
    events: int = 0
    cases: int = 0
    labelling: str | None = None
    feed: Feed = field(default_factory=Feed)

    @classmethod
    def of(cls, row: Row) -> Self:
        return cls(feed=Feed(**row.pop("feed")), **row)


@dataclass
class Transaction:
    """Runs SQL in which `%(process)s` is the process's id."""

    cursor: RealDictCursor
    state: State

    @property
    def clock(self) -> datetime:
        if self.state.clock is None:
            raise UserError(f"{self.state.name} has no events yet; deliver a log and run it first")
        return self.state.clock

    @property
    def watermark(self) -> datetime:
        """The time up to which the feed is known to be complete."""
        return datetime.fromtimestamp(self.state.feed.watermark or self.clock.timestamp(), UTC)

    def execute(self, sql: str, /, **values: Any) -> int:
        self.cursor.execute(sql, {"process": self.state.id, **values})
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
        self._connection.close()

    @contextmanager
    def changing(self, name: str) -> Iterator[Transaction]:
        """A transaction that holds the process's lock, so that its steps run one at a time."""
        with self.beside(name, lock="FOR NO KEY UPDATE") as tx:
            yield tx

    @contextmanager
    def beside(self, name: str, lock: str = "") -> Iterator[Transaction]:
        """A transaction that may write while a step runs, as the outbox must."""
        with self._cursor() as cursor:
            tx = Transaction(cursor, State(name))
            find = f"{SESSION}; SELECT * FROM processes WHERE name = %(name)s {lock}"
            while not (row := tx.row(find, name=name)):
                tx.execute("INSERT INTO processes (name) VALUES (%(name)s) ON CONFLICT DO NOTHING", name=name)
            tx.state = State.of(row)
            yield tx

    @contextmanager
    def reading(self, name: str) -> Iterator[Transaction]:
        """One consistent view, which waits for no step."""
        with self._cursor() as cursor:
            tx = Transaction(cursor, State(name))
            tx.execute(f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; {SESSION}")
            if row := tx.row("SELECT * FROM processes WHERE name = %(name)s", name=name):
                tx.state = State.of(row)
            yield tx

    @contextmanager
    def _cursor(self) -> Iterator[RealDictCursor]:
        with _explained(), self._connection, self._connection.cursor(cursor_factory=RealDictCursor) as cursor:
            yield cursor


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
    from caseward.store.embedded import Cluster

    return Cluster(environment.home()).url()
