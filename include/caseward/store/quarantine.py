"""Rows that could not be stored."""

from caseward.store.connection import Row, Transaction


def count_quarantined(tx: Transaction) -> int:
    return tx.value("SELECT count(*) FROM quarantine WHERE process_id = %(process)s")


def list_quarantined(tx: Transaction, limit: int | None = None) -> list[Row]:
    return tx.rows(
        """SELECT b.id AS batch, b.file, q.line, q.reason, q.content
        FROM quarantine q JOIN batches b ON b.id = q.batch_id
        WHERE q.process_id = %(process)s ORDER BY b.id DESC, q.line LIMIT %(limit)s""",
        limit=limit,
    )
