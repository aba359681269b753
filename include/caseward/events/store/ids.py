"""Ids that are used again: they restart in each file, or in each case.

An id is trusted until a delivery shows that it stands for several events. From then on it counts only
within a case, and a row whose key is taken gets one of its own.
"""

from collections.abc import Sequence

from caseward.db.connection import Transaction
from caseward.events.store import matching

OWN_KEY = "md5(ROW(s.key, s.case_id, s.activity, s.time)::text)::uuid"


def separate_cases(tx: Transaction) -> bool:
    """Where several cases of the delivery have one id, the first keeps its key. Returns whether any do."""
    return bool(
        tx.execute(
            f"""UPDATE staged s SET key = {OWN_KEY} FROM (
                SELECT key, min(arrival) AS arrival FROM staged GROUP BY key HAVING count(*) > 1) first
            WHERE s.key = first.key AND s.arrival > first.arrival"""
        )
    )


def match_unless_reused(tx: Transaction) -> bool:
    """Matches each changed row with the event of its id. False if the ids are a new numbering instead.

    A correction resembles its event. Numbering that restarts puts each id on the same line again, so on
    that line it takes a closer resemblance. Strangers show a new numbering if they outnumber the rows that
    repeat their events' batch, or if one of them is stored under another id.
    """
    with matching.hash_joins(tx):
        return tx.value(
            """WITH met AS MATERIALIZED (
                SELECT s.key, s.case_id, s.activity, s.time, e.batch_id,
                    (s.case_id, s.activity, s.time) = (e.case_id, e.activity, e.time) AS repeats,
                    e.attributes @> s.attributes AS same_values,
                    NOT CASE WHEN s.case_id = e.case_id
                        THEN s.activity = e.activity OR s.time = e.time OR s.line <> e.line
                        ELSE s.activity = e.activity AND s.time = e.time AND s.line <> e.line END AS stranger
                FROM staged s, LATERAL (
                    SELECT * FROM events WHERE process_id = %(process)s AND key = s.key OFFSET 0) e
            ), verdict AS MATERIALIZED (
                SELECT NOT EXISTS (
                    SELECT FROM met GROUP BY batch_id HAVING sum(stranger::integer) > sum(repeats::integer)
                ) AND NOT EXISTS (
                    SELECT FROM met m, LATERAL (
                        SELECT key FROM events WHERE process_id = %(process)s AND case_id = m.case_id
                          AND (activity, time) = (m.activity, m.time) OFFSET 0) e
                    WHERE stranger AND NOT EXISTS (SELECT FROM met WHERE repeats AND key = e.key)) AS trusted
            ), matched AS (
                INSERT INTO matches SELECT key, key FROM met
                WHERE (SELECT trusted FROM verdict) AND NOT (repeats AND same_values)
            ) SELECT trusted FROM verdict"""
        )


def match_within_cases(
    tx: Transaction, attribute: str, same_by: Sequence[str] | None, is_export: bool
) -> None:
    """Gives each staged row the key of its event: by its id and case, or else by its other values."""
    with matching.hash_joins(tx):
        # In a new numbering, a few rows meet an event of their id and case by chance. They correct it only
        # if most rows with a known id refer to their events, and no other row repeats that event.
        tx.execute(
            f"""WITH met AS MATERIALIZED (
                SELECT s.arrival, twin.*, EXISTS (
                    SELECT FROM events WHERE process_id = %(process)s AND key = s.key OFFSET 0) AS taken
                FROM staged s LEFT JOIN LATERAL (
                    SELECT key, case_id, activity, time, (activity, time) = (s.activity, s.time) AS repeats,
                        line <> s.line AS elsewhere
                    FROM events WHERE process_id = %(process)s AND case_id = s.case_id
                      AND attributes -> %(id)s = s.attributes -> %(id)s
                      AND (activity = s.activity OR time = s.time)
                    ORDER BY repeats DESC, arrival DESC LIMIT 1) twin ON true
            ), vote AS (
                SELECT 2 * count(*) FILTER (WHERE repeats OR elsewhere) > count(*) AS refers
                FROM met WHERE taken OR key IS NOT NULL
            )
            UPDATE staged s SET key = CASE
                WHEN repeats OR m.key IS NOT NULL AND came IS NULL AND (SELECT refers FROM vote) THEN m.key
                WHEN taken THEN {OWN_KEY} ELSE s.key END
            FROM met m LEFT JOIN (SELECT DISTINCT case_id, activity, time, true AS came FROM staged) delivered
                USING (case_id, activity, time)
            WHERE m.arrival = s.arrival""",
            id=attribute,
        )
    matching.match_by_content(tx, same_by, ignoring=[attribute], is_export=is_export)
    # An event that comes again under another number keeps its own.
    tx.execute(
        """WITH found AS (DELETE FROM matches RETURNING *)
        UPDATE staged SET key = stored_key, attributes = attributes - %(id)s
        FROM found WHERE key = staged_key;
        INSERT INTO matches SELECT key, key FROM staged""",
        id=attribute,
    )
