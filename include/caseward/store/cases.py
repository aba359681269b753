"""One row per case: where it stands, and its outcome once that is known."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import pandas as pd
import pyarrow as pa
from psycopg2.extras import Json

from caseward.store.arrivals import begun_outside
from caseward.store.connection import Row, Transaction
from caseward.store.frames import TEXT, TIME, copy_in, copy_out, text_array

# With the process named outside, the primary key is the only index that can serve, whatever the statistics.
LISTED = """(SELECT c.* FROM unnest(%(cases)s::text[]) AS wanted (id), LATERAL (
    SELECT *, ctid AS place FROM cases WHERE case_id = wanted.id OFFSET 0
) c WHERE process_id = %(process)s) listed"""
"""The rows of the cases that the parameter `cases` lists."""
WORTH_ANALYSING = 1_000


def take_stale(tx: Transaction, as_of: datetime) -> pd.DataFrame:
    """The cases with events that count from now on. Taking them clears the marks."""
    return copy_out(
        tx,
        """WITH taken AS (
            DELETE FROM stale_cases WHERE process_id = %(process)s AND due <= %(as_of)s RETURNING *
        ) SELECT case_id, min(earliest), is_new FROM taken GROUP BY case_id, is_new""",
        {"case": TEXT, "earliest": TIME, "is_new": pa.bool_()},
        as_of=as_of,
    )


def all_case_ids(tx: Transaction) -> list[str]:
    return tx.column("SELECT case_id FROM cases WHERE process_id = %(process)s")


def ended_since(tx: Transaction, time: datetime) -> list[str]:
    """Or that are still open."""
    return tx.column(
        """SELECT case_id FROM cases
        WHERE process_id = %(process)s AND coalesce(completed_at >= %(time)s, true)""",
        time=time,
    )


def open_case_ids(tx: Transaction) -> list[str]:
    return tx.column("SELECT case_id FROM cases WHERE process_id = %(process)s AND completed_at IS NULL")


def whether_decided(tx: Transaction) -> dict[str, bool]:
    """For each open case."""
    return tx.value(
        """SELECT coalesce(json_object_agg(case_id, decided_at IS NOT NULL), '{}') FROM cases
        WHERE process_id = %(process)s AND completed_at IS NULL"""
    )


def count_open(tx: Transaction) -> int:
    return tx.value("SELECT count(*) FROM cases WHERE process_id = %(process)s AND completed_at IS NULL")


def replace_cases(tx: Transaction, case_ids: Sequence[str], summaries: pd.DataFrame) -> None:
    """Puts the summaries in the place of these cases' rows. A case may have lost all its events."""
    [old] = tx.rows(
        f"""WITH old AS (
            DELETE FROM cases WHERE ctid = ANY(ARRAY(SELECT place FROM {LISTED})) RETURNING events
        ) SELECT count(*) AS cases, coalesce(sum(events), 0) AS events FROM old""",
        cases=text_array(case_ids),
    )
    copy_in(tx, "cases", summaries.assign(process_id=tx.state.id))
    tx.state.events += int(summaries["events"].sum()) - old["events"]
    tx.state.cases += len(summaries) - old["cases"]


def analyse_if_doubled(tx: Transaction, cases_before: int) -> None:
    """The rest of a first run cannot wait for autovacuum to tell the planner of the cases."""
    if tx.state.cases >= max(2 * cases_before, WORTH_ANALYSING):
        tx.execute("ANALYZE (SKIP_LOCKED) cases (process_id, started_at, last_event_at, completed_at)")


def save_state(tx: Transaction) -> None:
    tx.execute(
        """UPDATE processes SET clock = %(clock)s, question = %(question)s, revision = %(revision)s,
            events = %(events)s, cases = %(cases)s, labelling = %(labelling)s, feed = %(feed)s
        WHERE id = %(id)s""",
        **vars(tx.state) | {"feed": Json(vars(tx.state.feed))},
    )


def read_decisions(tx: Transaction, latest: int | None) -> pd.DataFrame:
    """When each of the latest cases, or of all, began and when it was decided. The oldest comes first."""
    return copy_out(
        tx,
        """SELECT case_id, started_at, decided_at, events FROM cases
        WHERE process_id = %(process)s ORDER BY started_at DESC, case_id DESC LIMIT %(latest)s""",
        {"case": TEXT, "started_at": TIME, "decided_at": TIME, "events": pa.int64()},
        latest=latest,
    )[::-1]


def count_decided(tx: Transaction, started_after: datetime, horizon: timedelta) -> int:
    """The cases that are fit to learn from."""
    return tx.value(
        f"""SELECT count(decided_at) FROM cases WHERE process_id = %(process)s
          AND started_at > %(after)s AND started_at <= %(by)s AND {begun_outside(tx.state.feed.untrained)}""",
        after=started_after,
        by=tx.watermark - horizon,
    )


def list_open_cases(tx: Transaction, limit: int | None = None) -> list[Row]:
    """The most at risk first."""
    return tx.rows(
        """SELECT case_id AS case, prediction, predicted, low, high, certain, reasons, model, as_of,
            last_activity, last_event_at, started_at
        FROM report_open_cases WHERE process = %(name)s
        ORDER BY prediction DESC NULLS LAST, case_id LIMIT %(limit)s""",
        name=tx.state.name,
        limit=limit,
    )


def time_range(tx: Transaction, now: datetime) -> tuple[datetime | None, datetime | None]:
    """The time of the first event, and that of the last one up to now that still waits to count."""
    [row] = tx.rows(
        """SELECT
            least(min(due), (SELECT min(started_at) FROM cases WHERE process_id = %(process)s)) AS first,
            max(due) FILTER (WHERE due <= %(now)s) AS last
        FROM stale_cases WHERE process_id = %(process)s""",
        now=now,
    )
    return row["first"], row["last"]


def read_forecasts(tx: Transaction, since: datetime) -> pd.DataFrame:
    """For the cases that began since a time: how each ended, or else its latest prediction."""
    return copy_out(
        tx,
        """SELECT c.started_at, c.last_event_at, c.completed_at, c.outcome::integer, r.value, r.low, r.high
        FROM cases c LEFT JOIN predictions r ON r.case_id = c.case_id AND r.scoring_id = (
            SELECT max(id) FROM scorings WHERE process_id = %(process)s AND question = %(question)s)
        WHERE c.process_id = %(process)s AND c.started_at >= %(since)s""",
        dict.fromkeys(["started_at", "last_event_at", "completed_at"], TIME)
        | dict.fromkeys(["outcome", "value", "low", "high"], pa.float64()),
        since=since,
        question=tx.state.question,
    )
