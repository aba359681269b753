"""Deliveries that give stored events another activity, or take their outcome column away."""

from collections.abc import Mapping

from caseward.cases.renaming import new_column_names
from caseward.db.connection import Transaction
from caseward.models.features import indicator_attributes
from caseward.process import Process

FEWEST_REWRITTEN, REWRITTEN_SHARE = 20, 0.25


def match_renamed(tx: Transaction, renamed: Mapping[str, str]) -> bool:
    """Pairs rows and events of one case and time whose activities are two names for one thing.

    `renamed` has those of the process file. The breaks know of others.
    """
    sql = "SELECT replacement, subject FROM breaks WHERE process_id = %(process)s AND kind = 'activity'"
    pairs = [
        *renamed.items(),
        *((row["replacement"], row["subject"]) for row in tx.rows(sql) if row["replacement"]),
    ]
    return bool(pairs) and bool(
        tx.execute(
            """INSERT INTO matches SELECT DISTINCT ON (e.key) e.key, s.key
            FROM unnest(%(these)s, %(those)s) names (staged, stored)
            JOIN staged s ON lower(s.activity) = lower(staged), LATERAL (
                SELECT key FROM events WHERE process_id = %(process)s AND case_id = s.case_id
                  AND time = s.time AND lower(activity) = lower(stored) LIMIT 1) e
            WHERE NOT EXISTS (SELECT FROM events WHERE process_id = %(process)s AND key = s.key OFFSET 0)
              AND e.key NOT IN (SELECT key FROM staged)""",
            these=[name for pair in pairs for name in pair],
            those=[name for pair in pairs for name in reversed(pair)],
        )
    )


def rewritten_outcomes(tx: Transaction, process: Process, batch_id: int) -> str | None:
    """What a batch that has just been stored did to much of what the known outcomes rest on."""
    deciding = [*process.deciding_activities, *process.renamed.activities]
    tx.execute(
        """CREATE TEMP TABLE rewritten ON COMMIT DROP AS
        SELECT e.activity, e.attributes, coalesce(old.activity, e.activity) AS old_activity,
            coalesce(old.attributes, e.attributes) AS old_attributes
        FROM (SELECT DISTINCT case_id FROM staged) wanted, LATERAL (
            SELECT * FROM events WHERE process_id = %(process)s AND case_id = wanted.case_id OFFSET 0) e
        LEFT JOIN LATERAL (
            SELECT * FROM replaced_events WHERE process_id = %(process)s AND case_id = e.case_id
              AND arrival = e.arrival AND e.batch_id = %(batch)s
            ORDER BY replaced_at DESC LIMIT 1) old ON true
        WHERE e.batch_id <> %(batch)s OR old.arrival IS NOT NULL""",
        batch=batch_id,
    )
    is_much = f"count(*) FILTER (WHERE is_lost) >= greatest({FEWEST_REWRITTEN}, {REWRITTEN_SHARE} * count(*))"
    if row := tx.row(
        f"""SELECT old_activity, mode() WITHIN GROUP (ORDER BY activity) FILTER (WHERE is_lost) AS activity
        FROM rewritten, LATERAL (SELECT lower(activity) <> ALL(%(names)s) AS is_lost) test
        WHERE lower(old_activity) = ANY(%(names)s) GROUP BY old_activity HAVING {is_much}""",
        names=[name.strip().lower() for name in deciding],
    ):
        names = f"{row['activity']!r}: {row['old_activity']!r}"
        return (
            f"it turns many stored events from {row['old_activity']} into {row['activity']}; if that is only "
            f"a new name, add this to the process file: renamed: {{activities: {{{names}}}}}"
        )
    for column in sorted(indicator_attributes(process) - set(new_column_names(process).values())):
        # A value that no event had before is another spelling, or none.
        if column not in map(process.columns.in_frame, process.renamed.values) and tx.row(
            f"""SELECT 1 FROM rewritten, LATERAL (SELECT coalesce(attributes ->> %(name)s NOT IN (
                SELECT old_attributes ->> %(name)s FROM rewritten
                WHERE old_attributes ->> %(name)s IS NOT NULL
            ), true) AS is_lost) test WHERE old_attributes ->> %(name)s IS NOT NULL
            HAVING {is_much} AND count(*) FILTER (WHERE is_lost) > 0.9 * count(*)""",
            name=column,
        ):
            return f"it empties or respells nearly all stored values of '{column}', on which outcomes rest"
    return None
