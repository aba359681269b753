"""Staged rows beside the events that were read with other settings. `as_before` has the rows read so."""

from caseward.db.connection import Row, Transaction
from caseward.events.store.matching import hash_joins

# The stored events of the rows' cases, each with the first batch that was read as its own was.
NEAR = """near AS MATERIALIZED (
    SELECT e.*, like_batch
    FROM (SELECT case_id FROM as_before UNION SELECT case_id FROM staged) wanted, LATERAL (
        SELECT key, case_id, activity, time, batch_id FROM events
        WHERE process_id = %(process)s AND case_id = wanted.case_id OFFSET 0
    ) e JOIN (
        SELECT id AS batch_id, min(id) OVER (PARTITION BY columns, day_first) AS like_batch
        FROM batches WHERE process_id = %(process)s AND stored + corrected > 0
    ) alike USING (batch_id))"""
# The events that are shaped from one line are told apart by their activities.
SAME_ROW = "s.line = b.line AND (NOT b.shares_line OR s.activity = b.activity)"


def find_conflict(tx: Transaction) -> Row | None:
    """The rows that look new and should not be stored, with the `cause`.

    Either they are stored events when read as those were, which `doubles` them. Or they would be parted
    from their case, or come before an event that they followed, which the delivery does not correct.
    """
    if not tx.row("SELECT 1 FROM as_before LIMIT 1"):
        return None
    with hash_joins(tx):
        return tx.row(
            f"""WITH {NEAR}, moved AS MATERIALIZED (
                SELECT b.*, s.key AS new_key, s.case_id AS new_case, s.time AS new_time
                FROM as_before b JOIN staged s ON {SAME_ROW}
                WHERE (b.case_id, b.activity, b.time) <> (s.case_id, s.activity, s.time) AND NOT EXISTS (
                    SELECT FROM near WHERE (case_id, activity, time) = (s.case_id, s.activity, s.time))
            ), left_alone AS MATERIALIZED (
                SELECT * FROM near e WHERE NOT EXISTS (SELECT FROM staged WHERE key = e.key)
                  AND NOT EXISTS (SELECT FROM as_before WHERE is_respelt AND key = e.key)
            ), conflicts AS (
                SELECT true AS doubles, cause, line
                FROM moved m JOIN left_alone USING (case_id, activity, time, like_batch)
                WHERE NOT EXISTS (SELECT FROM near WHERE key = m.new_key)
                UNION SELECT false, cause, line FROM moved m JOIN left_alone e USING (case_id, like_batch)
                WHERE case_id <> new_case OR new_time < e.time AND e.time <= m.time
            )
            SELECT doubles, cause, count(*) AS rows, min(line) AS line FROM conflicts
            GROUP BY 1, 2 ORDER BY 1 DESC, 3 DESC, 4 LIMIT 1"""
        )


def match_as_read_before(tx: Transaction) -> bool:
    """Matches each row with the very event that the earlier settings made of it."""
    if not tx.row("SELECT 1 FROM as_before LIMIT 1"):
        return False
    with hash_joins(tx):
        return bool(
            tx.execute(
                f"""WITH {NEAR}
                INSERT INTO matches SELECT DISTINCT ON (s.key) e.key, s.key
                FROM as_before b JOIN near e USING (key, case_id, activity, time, like_batch)
                JOIN staged s ON {SAME_ROW}
                WHERE s.key = e.key OR NOT EXISTS (
                    SELECT FROM events WHERE process_id = %(process)s AND key = s.key OFFSET 0)"""
            )
        )
