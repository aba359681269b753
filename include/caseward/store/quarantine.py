"""Rows that could not be stored."""

from collections.abc import Sequence

from caseward.store.connection import Row, Transaction


def count_quarantined(tx: Transaction) -> int:
    return tx.value("SELECT count(*) FROM quarantine WHERE process_id = %(process)s")


def list_quarantined(tx: Transaction, limit: int | None = None) -> list[Row]:
    return tx.rows(
        """SELECT b.id AS batch, b.file, q.line, q.reason, q.content, q.key
        FROM quarantine q JOIN batches b ON b.id = q.batch_id
        WHERE q.process_id = %(process)s ORDER BY b.id DESC, q.line LIMIT %(limit)s""",
        limit=limit,
    )


def settle(tx: Transaction, keys: Sequence[str]) -> int:
    """Takes these rows out for good: an export that repeats one does not bring it back."""
    return tx.execute(
        """WITH settled AS (
            DELETE FROM quarantine WHERE process_id = %(process)s AND key = ANY(%(keys)s)
            RETURNING process_id, key
        ) INSERT INTO settled_rows SELECT * FROM settled ON CONFLICT DO NOTHING""",
        keys=list(keys),
    )
