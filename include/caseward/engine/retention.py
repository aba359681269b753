"""Pruning what the `retention` settings no longer keep."""

from collections.abc import Collection
from datetime import datetime

from caseward.days import start_of
from caseward.db.connection import Store, Transaction
from caseward.monitoring.accuracy.store import next_cohort_day
from caseward.process import Process
from caseward.scenarios.responses.store import in_state, tied_versions


def prune(store: Store, process: Process) -> dict[str, int]:
    keep, pruned = process.retention, {"predictions": 0, "versions": 0}
    if not (keep.predictions or keep.versions):
        return pruned
    with store.changing(process.name) as tx:
        for target in process.each_target() if tx.state.clock else ():
            own = tx.on(target.target)
            # The accuracy trigger has still to judge the cases that began on this day or later.
            if keep.predictions and (unjudged := next_cohort_day(own)):
                pruned["predictions"] += prune_predictions(
                    own, tx.clock - keep.predictions, start_of(unjudged)
                )
            if keep.versions:
                pruned["versions"] += prune_versions(own, tx.clock - keep.versions, _needed(own, target))
    return pruned


def _needed(tx: Transaction, process: Process) -> set[int]:
    """The versions that stay however old they are. Whatever else refers to a version adds it here."""
    named = [scenario.response.version for scenario in process.described if scenario.response]
    returning = [response.replaced for response in in_state(tx, "serving")]
    tied = tied_versions(tx).values()
    return {*versions_in_use(tx), *tied, *filter(None, [*named, *returning])}


def prune_predictions(tx: Transaction, before: datetime, judged_until: datetime) -> int:
    """Those of cases that were over by then, except any made since `judged_until`."""
    is_old = "target_id = %(target)s AND as_of < least(%(before)s, %(judged)s)"
    old = f"SELECT id FROM scorings WHERE {is_old}"
    values = {"before": before, "judged": judged_until}
    # OFFSET 0 keeps the lookup per prediction, so that the cost does not follow the table of cases.
    over = """NOT EXISTS (SELECT FROM cases c WHERE c.target_id = %(target)s AND c.case_id = r.case_id
        AND (c.completed_at IS NULL OR c.completed_at >= %(before)s) OFFSET 0)"""
    pruned = tx.execute(
        f"DELETE FROM predictions r WHERE scoring_id = ANY(ARRAY({old})) AND {over}", **values
    )
    pruned += tx.execute(f"DELETE FROM served_predictions r WHERE {is_old} AND {over}", **values)
    tx.execute(
        f"""DELETE FROM scorings s
        WHERE id IN ({old}) AND NOT EXISTS (SELECT FROM predictions WHERE scoring_id = s.id)""",
        **values,
    )
    return pruned


def versions_in_use(tx: Transaction) -> list[int]:
    """The live one (a pinned one is live), the one before it, and the latest, which holds the count."""
    return tx.column(
        """(SELECT version FROM deployments WHERE target_id = %(target)s
            GROUP BY version ORDER BY max(id) DESC LIMIT 2)
        UNION SELECT max(version) FROM versions WHERE target_id = %(target)s HAVING count(*) > 0"""
    )


def prune_versions(tx: Transaction, before: datetime, needed: Collection[int]) -> int:
    """Spares the needed ones, and each version whose own fit votes in one of those."""
    pruned = tx.execute(
        """WITH voting AS (
            SELECT member -> 'fit' AS fit FROM versions, jsonb_array_elements(members) member
            WHERE target_id = %(target)s AND version = ANY(%(needed)s)
        ), pruned AS (
            DELETE FROM versions WHERE target_id = %(target)s AND as_of < %(before)s
              AND members -> -1 -> 'fit' NOT IN (SELECT fit FROM voting)
            RETURNING target_id, fingerprint, newest_case_at
        ) INSERT INTO pruned_versions SELECT * FROM pruned""",
        before=before,
        needed=list(needed),
    )
    if pruned:
        tx.execute(
            """DELETE FROM fits WHERE target_id = %(target)s AND id NOT IN (
                SELECT (member ->> 'fit')::bigint FROM versions, jsonb_array_elements(members) member
                WHERE target_id = %(target)s
                UNION SELECT trial_fit FROM retrainings
                WHERE target_id = %(target)s AND stage <> 'finished' AND trial_fit IS NOT NULL)"""
        )
    return pruned
