"""Taking a process back to an earlier time. Its events stay."""

from datetime import datetime

from caseward.monitoring.days import day_of
from caseward.store.connection import Transaction

LATER = "process_id = %(process)s AND as_of > %(time)s"
LATER_INCIDENTS = "SELECT id FROM incidents WHERE process_id = %(process)s AND opened_at > %(time)s"


def last_run_up_to(tx: Transaction, time: datetime) -> datetime | None:
    return tx.value(
        "SELECT max(as_of) FROM checks WHERE process_id = %(process)s AND as_of <= %(time)s", time=time
    )


def delete_later_work(tx: Transaction, time: datetime) -> None:
    """Each event after the time waits for it again."""
    tx.execute(
        f"""DELETE FROM predictions WHERE scoring_id IN (SELECT id FROM scorings WHERE {LATER});
        DELETE FROM digest_cases WHERE scoring_id IN (SELECT id FROM scorings WHERE {LATER});
        DELETE FROM scorings WHERE {LATER};
        DELETE FROM checks WHERE {LATER};
        DELETE FROM alerts WHERE {LATER};
        DELETE FROM responses WHERE {LATER};
        DELETE FROM identifications WHERE {LATER};
        DELETE FROM occurrences WHERE incident_id IN ({LATER_INCIDENTS});
        DELETE FROM incidents WHERE id IN ({LATER_INCIDENTS});
        UPDATE incidents SET found_at = least(found_at, %(time)s), closed_at = CASE
            WHEN closed_at <= %(time)s THEN closed_at END WHERE process_id = %(process)s;
        UPDATE responses SET retraining_id = NULL, state = 'approved', result = NULL
            WHERE retraining_id IN (SELECT id FROM retrainings WHERE {LATER});
        DELETE FROM retrainings WHERE {LATER};
        DELETE FROM deployments WHERE {LATER};
        WITH gone AS (DELETE FROM versions WHERE {LATER} RETURNING members)
            DELETE FROM fits WHERE id IN (SELECT (members -> -1 ->> 'fit')::bigint FROM gone);
        DELETE FROM accuracy WHERE process_id = %(process)s AND day > %(time)s::date;
        DELETE FROM profiles WHERE process_id = %(process)s AND day >= %(day)s;
        DELETE FROM breaks WHERE process_id = %(process)s AND since >= %(day)s;
        UPDATE batches SET as_of = %(time)s WHERE {LATER};
        UPDATE replaced_events SET replaced_at = %(time)s
            WHERE process_id = %(process)s AND replaced_at > %(time)s;
        UPDATE waiting_files SET since = least(since, %(time)s) WHERE process_id = %(process)s;
        DELETE FROM cases WHERE process_id = %(process)s;
        DELETE FROM stale_cases WHERE process_id = %(process)s;
        INSERT INTO stale_cases SELECT %(process)s, case_id, greatest(time, %(time)s), min(time), true
            FROM events WHERE process_id = %(process)s GROUP BY 2, 3""",
        time=time,
        day=day_of(time),
    )
