"""How far a SQL source has been read."""

from dataclasses import asdict, dataclass

from caseward.store.connection import Transaction


@dataclass(frozen=True)
class Position:
    kind: str
    start: str
    """The cursor value from which the next reading goes on."""
    rows_before: int
    """How many rows the source had before that value. More of them later on have come late."""


def position_of(tx: Transaction, source: str) -> Position | None:
    row = tx.row(
        """SELECT kind, start, rows_before FROM source_cursors
        WHERE process_id = %(process)s AND source = %(source)s""",
        source=source,
    )
    return Position(**row) if row else None


def save_position(tx: Transaction, source: str, position: Position) -> None:
    tx.execute(
        """INSERT INTO source_cursors VALUES (%(process)s, %(source)s, %(kind)s, %(start)s, %(rows_before)s)
        ON CONFLICT (process_id, source) DO UPDATE
        SET kind = excluded.kind, start = excluded.start, rows_before = excluded.rows_before""",
        source=source,
        **asdict(position),
    )
