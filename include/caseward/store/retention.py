"""Deleting old predictions and versions."""

from collections.abc import Collection
from datetime import datetime

from caseward.store.connection import Transaction


def prune_predictions(tx: Transaction, before: datetime, judged_until: datetime) -> int:
    """Those of cases that were over by then, except any made since `judged_until`."""
    old = "SELECT id FROM scorings WHERE process_id = %(process)s AND as_of < least(%(before)s, %(judged)s)"
    values = {"before": before, "judged": judged_until}
    # OFFSET 0 keeps the lookup per prediction, so that the cost does not follow the table of cases.
    pruned = tx.execute(
        f"""DELETE FROM predictions r WHERE scoring_id = ANY(ARRAY({old}))
          AND NOT EXISTS (SELECT FROM cases c WHERE c.process_id = %(process)s AND c.case_id = r.case_id
            AND (c.completed_at IS NULL OR c.completed_at >= %(before)s) OFFSET 0)""",
        **values,
    )
    tx.execute(
        f"""DELETE FROM scorings s
        WHERE id IN ({old}) AND NOT EXISTS (SELECT FROM predictions WHERE scoring_id = s.id)""",
        **values,
    )
    return pruned


def versions_in_use(tx: Transaction) -> list[int]:
    """The live one (a pinned one is live), the one before it, and the latest, which holds the count."""
    return tx.column(
        """(SELECT version FROM deployments WHERE process_id = %(process)s
            GROUP BY version ORDER BY max(id) DESC LIMIT 2)
        UNION SELECT max(version) FROM versions WHERE process_id = %(process)s HAVING count(*) > 0"""
    )


def prune_versions(tx: Transaction, before: datetime, needed: Collection[int]) -> int:
    """Spares the needed ones, and each version whose own fit votes in one of those."""
    pruned = tx.execute(
        """WITH voting AS (
            SELECT member -> 'fit' AS fit FROM versions, jsonb_array_elements(members) member
            WHERE process_id = %(process)s AND version = ANY(%(needed)s)
        ), pruned AS (
            DELETE FROM versions WHERE process_id = %(process)s AND as_of < %(before)s
              AND members -> -1 -> 'fit' NOT IN (SELECT fit FROM voting)
            RETURNING process_id, question, newest_case_at
        ) INSERT INTO pruned_versions SELECT * FROM pruned""",
        before=before,
        needed=list(needed),
    )
    if pruned:
        tx.execute(
            """DELETE FROM fits WHERE process_id = %(process)s AND id NOT IN (
                SELECT (member ->> 'fit')::bigint FROM versions, jsonb_array_elements(members) member
                WHERE process_id = %(process)s
                UNION SELECT trial_fit FROM retrainings
                WHERE process_id = %(process)s AND stage <> 'finished' AND trial_fit IS NOT NULL)"""
        )
    return pruned
