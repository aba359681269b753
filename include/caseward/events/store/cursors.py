"""How far a SQL source has been read."""

from dataclasses import asdict, dataclass

from psycopg2.extras import Json

from caseward.db.connection import Transaction


@dataclass(frozen=True)
class Position:
    kind: str
    start: str
    """The cursor value from which the next reading goes on."""
    checksums: dict[str, int]
    """Per partition of the source's rows. One whose checksum changes is read again."""


def position_of(tx: Transaction, source: str) -> Position | None:
    row = tx.row(
        """SELECT kind, start, checksums FROM source_cursors
        WHERE process_id = %(process)s AND source = %(source)s""",
        source=source,
    )
    return Position(**row) if row else None


def save_position(tx: Transaction, source: str, position: Position) -> None:
    tx.execute(
        """INSERT INTO source_cursors VALUES (%(process)s, %(source)s, %(kind)s, %(start)s, %(checksums)s)
        ON CONFLICT (process_id, source) DO UPDATE
        SET kind = excluded.kind, start = excluded.start, checksums = excluded.checksums""",
        source=source,
        **asdict(position) | {"checksums": Json(position.checksums)},
    )
