"""The open cases a page at a time, and what was predicted of each."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from caseward.db.connection import Row, Transaction
from caseward.models.predictions import latest_scoring
from caseward.process import Process

Group = Literal["undecided", "at_risk", "overdue", "settled", "certain", "all"]
Order = Literal["prediction", "oldest", "idle", "case"]
GROUPS: dict[Group, str] = {
    "undecided": "NOT certain",
    "at_risk": "NOT certain AND predicted = 'true'",
    "overdue": "overdue",
    "settled": "certain AND NOT overdue",
    "certain": "certain",
    "all": "true",
}
ORDERS: dict[Order, str] = {
    "prediction": "prediction DESC NULLS LAST, case_id",
    "oldest": "started_at, case_id",
    "idle": "last_event_at, case_id",
    "case": "case_id",
}
MOST_VALUES = 100
"""A column with more is searched, not chosen from."""
# The rows of report_open_cases. Told the scoring's id, the planner reads no other day's predictions.
FOUND = """FROM (
    SELECT c.case_id, c.started_at, c.last_event_at, c.last_activity, c.outcome IS NOT NULL AS certain,
        coalesce(c.outcome::integer, r.value) AS prediction, r.low, r.high,
        coalesce(to_jsonb(c.outcome), r.predicted) AS predicted, coalesce(r.reasons, '[]') AS reasons,
        r.deadline, r.earliest_at, r.expected_at, r.latest_at,
        coalesce(d.attributes, '{}') AS attributes,
        CASE WHEN c.outcome AND %(stops)s::text[] <> '{}' THEN NOT EXISTS (
            SELECT FROM events e WHERE e.process_id = %(process)s AND e.case_id = c.case_id
              AND e.time <= c.last_event_at AND lower(e.activity) = ANY(%(stops)s) OFFSET 0
        ) ELSE c.outcome IS TRUE END AS overdue
    FROM cases c LEFT JOIN predictions r ON r.scoring_id = %(scoring)s AND r.case_id = c.case_id
    LEFT JOIN case_details d ON d.process_id = %(process)s AND d.case_id = c.case_id
    WHERE c.target_id = %(target)s AND c.completed_at IS NULL
) open_cases WHERE (%(having)s::jsonb = '{}' OR attributes @> %(having)s) AND (%(text)s = '' OR strpos(
    lower(concat_ws(E'\\n', case_id, last_activity, reasons ->> 0, reasons ->> 1, reasons ->> 2,
        jsonb_path_query_array(attributes, '$.*')::text) COLLATE "default"),
    lower(%(text)s)) > 0)"""
OWN_SCORINGS = "SELECT * FROM scorings WHERE target_id = %(target)s AND fingerprint = %(fingerprint)s"


@dataclass(frozen=True)
class Search:
    text: str = ""
    """Part of a case's id, last activity, attributes or reasons."""
    group: Group = "undecided"
    order: Order = "prediction"
    having: Mapping[str, str] = field(default_factory=dict)
    """The value that a case must have, by column."""


def count_groups(
    tx: Transaction, process: Process, search: Search, groups: Collection[Group] = tuple(GROUPS)
) -> dict[Group, int]:
    """Telling the overdue from the settled looks at their events, so ask only for the groups you need."""
    counts = ", ".join(f'count(*) FILTER (WHERE {GROUPS[group]}) AS "{group}"' for group in groups)
    [row] = tx.rows(f"SELECT {counts} {FOUND}", **_parameters(tx, process, search))
    return {group: row[group] for group in groups}


def find_cases(
    tx: Transaction, process: Process, search: Search, limit: int | None = None, offset: int = 0
) -> list[Row]:
    return tx.rows(
        f"""SELECT case_id AS case, prediction, predicted, low, high, certain, overdue, reasons, attributes,
            last_activity, last_event_at, started_at, deadline, earliest_at, expected_at, latest_at
        {FOUND} AND {GROUPS[search.group]}
        ORDER BY {ORDERS[search.order]} LIMIT %(limit)s OFFSET %(offset)s""",
        limit=limit,
        offset=offset,
        **_parameters(tx, process, search),
    )


def filters(tx: Transaction) -> dict[str, list[str]]:
    """The columns that sort the open cases into a few groups, such as a team, with their values."""
    rows = tx.rows(
        """SELECT key, array_agg(value ORDER BY value) AS values FROM (
            SELECT DISTINCT key, value FROM case_details, jsonb_each_text(attributes)
            WHERE process_id = %(process)s) known
        GROUP BY key HAVING count(*) <= %(most)s AND (count(*) <= 10 OR bool_or(value !~ '^[-+0-9.,: TZ]+$'))
        ORDER BY key""",
        most=MOST_VALUES,
    )
    return {row["key"]: row["values"] for row in rows}


def _parameters(tx: Transaction, process: Process, search: Search) -> dict[str, Any]:
    """A late case is overdue until an activity stops its clock. After that, nobody can help it."""
    stops = process.predict.duration.until if process.predict.duration else ()
    return {
        "scoring": latest_scoring(tx),
        "text": search.text,
        "having": json.dumps(dict(search.having)),
        "stops": [name.strip().lower() for name in stops],
    }


def trends(tx: Transaction, case_ids: Sequence[str], runs: int) -> dict[str, list[float]]:
    """Per case, what the latest runs predicted, the oldest first. One prediction is no trend."""
    rows = tx.rows(
        f"""SELECT wanted.id, array_agg(r.value ORDER BY s.id) AS values
        FROM unnest(%(cases)s::text[]) AS wanted (id), (
            SELECT max(id) AS id FROM ({OWN_SCORINGS}) own GROUP BY as_of ORDER BY as_of DESC LIMIT %(runs)s
        ) s, LATERAL (
            SELECT value FROM predictions WHERE scoring_id = s.id AND case_id = wanted.id OFFSET 0
        ) r
        GROUP BY wanted.id HAVING count(*) > 1""",
        cases=list(case_ids),
        fingerprint=tx.target.fingerprint,
        runs=runs,
    )
    return {row["id"]: row["values"] for row in rows}


def find_case(tx: Transaction, case_id: str) -> Row | None:
    return tx.row("SELECT * FROM cases WHERE target_id = %(target)s AND case_id = %(case)s", case=case_id)


def predictions_of(tx: Transaction, case: Row, limit: int) -> list[Row]:
    """The latest first."""
    return tx.rows(
        f"""SELECT s.as_of, s.version AS model, r.value AS prediction, r.predicted, r.low, r.high, r.certain,
            r.reasons, r.deadline, r.earliest_at, r.expected_at, r.latest_at
        FROM ({OWN_SCORINGS} AND as_of >= %(started_at)s ORDER BY id DESC) s,
            LATERAL (SELECT * FROM predictions WHERE scoring_id = s.id AND case_id = %(case_id)s OFFSET 0) r
        ORDER BY s.id DESC LIMIT %(limit)s""",
        fingerprint=tx.target.fingerprint,
        limit=limit,
        **case,
    )


def latest_events(tx: Transaction, case_id: str, limit: int) -> list[Row]:
    """The latest first."""
    return tx.rows(
        """SELECT time, activity FROM events
        WHERE process_id = %(process)s AND case_id = %(case)s AND time <= %(clock)s
        ORDER BY time DESC, arrival DESC LIMIT %(limit)s""",
        case=case_id,
        clock=tx.clock,
        limit=limit,
    )
