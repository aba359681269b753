"""Setting a process's clock back."""

from datetime import datetime

from caseward.cases.feed import Feed
from caseward.days import day_of
from caseward.db.connection import Store, Transaction
from caseward.db.tables import OF_TARGETS
from caseward.errors import UserError
from caseward.events.delivery import BEFORE_ANY_EVENT
from caseward.feed.clock import advance
from caseward.models.scoring import score_cases
from caseward.process import Process

LATER = f"{OF_TARGETS} AND as_of > %(time)s"
LATER_OF_PROCESS = "process_id = %(process)s AND as_of > %(time)s"
LATER_INCIDENTS = "SELECT id FROM incidents WHERE process_id = %(process)s AND opened_at > %(time)s"


def rewind(store: Store, process: Process, to: datetime) -> datetime | None:
    """Undoes the runs after a time, and returns the time of the last one that stays."""
    with store.changing(process.name) as tx:
        if tx.clock <= to:
            raise UserError(f"the last run was as of {tx.clock:%Y-%m-%d %H:%M}; give an earlier --to")
        last = tx.value(f"SELECT max(as_of) FROM checks WHERE {OF_TARGETS} AND as_of <= %(time)s", time=to)
        _delete_later_work(tx, last or BEFORE_ANY_EVENT)
        tx.state.clock = None
        tx.state.feed = Feed(filled_later=tx.state.feed.filled_later, recount=last and day_of(last))
        for target in tx.targets:
            target.clock, target.events, target.cases = None, 0, 0
        tx.save_state()
        if last:
            advance(tx, process, last)
            score_cases(tx, *process.each_target())
        return last


def _delete_later_work(tx: Transaction, time: datetime) -> None:
    """Each event after the time waits for it again."""
    tx.execute(
        f"""DELETE FROM predictions WHERE scoring_id IN (SELECT id FROM scorings WHERE {LATER});
        DELETE FROM served_predictions WHERE {LATER};
        DELETE FROM digest_cases WHERE scoring_id IN (SELECT id FROM scorings WHERE {LATER});
        DELETE FROM scorings WHERE {LATER};
        DELETE FROM checks WHERE {LATER};
        DELETE FROM alerts WHERE {LATER_OF_PROCESS};
        DELETE FROM timeline WHERE {LATER_OF_PROCESS} AND batch_id IS NULL;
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
        DELETE FROM accuracy WHERE {OF_TARGETS} AND day > %(time)s::date;
        DELETE FROM profiles WHERE process_id = %(process)s AND day >= %(day)s;
        DELETE FROM workload WHERE process_id = %(process)s AND day >= %(day)s;
        DELETE FROM breaks WHERE process_id = %(process)s AND since >= %(day)s;
        UPDATE batches SET as_of = %(time)s WHERE {LATER_OF_PROCESS};
        UPDATE replaced_events SET replaced_at = %(time)s
            WHERE process_id = %(process)s AND replaced_at > %(time)s;
        UPDATE waiting_files SET since = least(since, %(time)s) WHERE process_id = %(process)s;
        DELETE FROM cases WHERE {OF_TARGETS};
        DELETE FROM stale_cases WHERE process_id = %(process)s;
        INSERT INTO stale_cases SELECT %(process)s, case_id, greatest(time, %(time)s), min(time), true
            FROM events WHERE process_id = %(process)s GROUP BY 2, 3""",
        time=time,
        day=day_of(time),
    )
