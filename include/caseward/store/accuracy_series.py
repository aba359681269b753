"""The measured and estimated accuracy of each day. Reading it takes no heavy library."""

from datetime import date
from typing import Any

from psycopg2.extras import Json

from caseward.monitoring.accuracy import EVERYONE
from caseward.store.connection import Row, Transaction

OWN = "process_id = %(process)s AND question = (SELECT question FROM processes WHERE id = %(process)s)"


def series(tx: Transaction, since: date = date.min, subgroup: str | None = EVERYONE) -> list[Row]:
    """A row a day, the oldest first. With `subgroup=None`, those of everyone and of every subgroup."""
    return tx.rows(
        f"""SELECT day, subgroup, metric, cases, measured, low, high, estimated FROM accuracy
        WHERE {OWN} AND day >= %(since)s AND subgroup = coalesce(%(subgroup)s, subgroup)
        ORDER BY day, subgroup""",
        since=since,
        subgroup=subgroup,
    )


def save_figures(tx: Transaction, metric: str, rows: list[dict[str, Any]]) -> None:
    """Each row has a day and a subgroup, and any of the figures. It replaces that day's."""
    tx.execute(
        """INSERT INTO accuracy
        SELECT %(process)s, %(question)s, day, subgroup, %(metric)s, cases, measured, low, high, estimated
        FROM jsonb_populate_recordset(NULL::accuracy, %(rows)s)
        ON CONFLICT (process_id, question, day, subgroup) DO UPDATE SET cases = excluded.cases,
            measured = excluded.measured, low = excluded.low, high = excluded.high,
            estimated = excluded.estimated""",
        question=tx.state.question,
        metric=metric,
        rows=Json(rows),
    )
