"""Rows that could not be stored."""

from collections.abc import Sequence

from caseward.db.connection import Row, Transaction
from caseward.process.columns import Columns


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


def settle_mended(tx: Transaction, keys: Sequence[str]) -> None:
    """The exported rows that have come back, unless they are as bad as they were."""
    if keys:
        settle(tx, list(set(keys) - set(tx.column("SELECT key FROM staged_bad"))))


def corrected_in_staged(tx: Transaction, columns: Columns) -> list[str]:
    """The bad rows that the source has put right by itself.

    The delivery repeats the part of the batch in which the row stood, no longer has the row, and has
    a new event of its case and activity from before that batch.
    """
    if not tx.row("SELECT 1 FROM quarantine WHERE process_id = %(process)s LIMIT 1"):
        return []
    return tx.column(
        """WITH met AS MATERIALIZED (
            SELECT s.case_id, s.activity, s.time, e.batch_id, e.line FROM staged s LEFT JOIN LATERAL (
                SELECT batch_id, line FROM events WHERE process_id = %(process)s AND key = s.key OFFSET 0
            ) e ON true
        ), repeated AS (
            SELECT batch_id, count(*) AS rows, min(line) AS first, max(line) AS last FROM met GROUP BY 1
        ), gone AS MATERIALIZED (
            SELECT q.key, q.case_id, b.as_of, (
                SELECT btrim(value) FROM json_each_text(q.content) cell
                WHERE lower(btrim(cell.key)) = %(activity)s AND btrim(value) <> ALL(%(missing)s) LIMIT 1
            ) AS activity
            FROM repeated r JOIN batches b ON b.id = r.batch_id JOIN quarantine q ON q.batch_id = b.id
            WHERE (r.rows >= b.stored + b.corrected OR q.line BETWEEN r.first AND r.last)
              AND NOT EXISTS (SELECT FROM staged_bad WHERE key = q.key)
        ), new AS MATERIALIZED (SELECT * FROM met WHERE batch_id IS NULL)
        SELECT key FROM gone g JOIN new n USING (case_id)
        WHERE n.time <= g.as_of AND n.activity = coalesce(g.activity, n.activity) UNION
        SELECT key FROM gone g
        JOIN (SELECT activity, min(time) AS time FROM new GROUP BY activity) n USING (activity)
        WHERE n.time <= g.as_of AND g.case_id IS NULL""",
        activity=columns.activity.strip().lower(),
        missing=["", *columns.missing],
    )


def corrected_whole(tx: Transaction, name: str, rows: int) -> list[int]:
    """Held batches of this name that had no good row, and whose number of rows and cases have come again."""
    return tx.column(
        """SELECT id FROM batches b
        WHERE process_id = %(process)s AND status = 'held' AND file = %(name)s
          AND rejected = rows AND rows = %(rows)s AND EXISTS (SELECT FROM staged) AND NOT EXISTS (
            SELECT case_id FROM quarantine WHERE batch_id = b.id AND case_id IS NOT NULL
            EXCEPT SELECT case_id FROM staged)""",
        name=name,
        rows=rows,
    )


def count_by_batch(tx: Transaction, batch_ids: Sequence[int]) -> dict[int, int]:
    """A bad row counts once, for the batch that first brought it, and only until it is mended."""
    sql = "SELECT batch_id, count(*) FROM quarantine WHERE batch_id = ANY(%(ids)s) GROUP BY batch_id"
    return {row["batch_id"]: row["count"] for row in tx.rows(sql, ids=list(batch_ids))}


def bad_rows(tx: Transaction, batch_id: int | None, limit: int, offset: int) -> tuple[int, list[Row]]:
    """How many are in quarantine, of one batch or of all, and a page of them."""
    found = "FROM quarantine WHERE process_id = %(process)s AND (%(batch)s IS NULL OR batch_id = %(batch)s)"
    rows = tx.rows(
        f"""SELECT b.file, q.line, q.reason, q.content FROM (
            SELECT * {found} ORDER BY batch_id DESC, line LIMIT %(limit)s OFFSET %(offset)s
        ) q JOIN batches b ON b.id = q.batch_id ORDER BY b.id DESC, q.line""",
        batch=batch_id,
        limit=limit,
        offset=offset,
    )
    return tx.value(f"SELECT count(*) {found}", batch=batch_id), rows
