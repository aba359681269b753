"""Each run's verdicts, the quiet ones too, and the decision that followed from them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from psycopg2.extras import Json

from caseward.monitoring.verdict import Verdict
from caseward.store.connection import Transaction


@dataclass(frozen=True)
class Check:
    id: int
    as_of: datetime
    revision: int
    decision: str | None
    verdicts: list[Verdict]


def latest_check(tx: Transaction) -> Check | None:
    row = tx.row(
        """SELECT id, as_of, revision, decision FROM checks WHERE process_id = %(process)s
        ORDER BY as_of DESC, revision DESC LIMIT 1"""
    )
    if row is None:
        return None
    verdicts = tx.rows(
        "SELECT trigger, state, summary, numbers FROM verdicts WHERE check_id = %(id)s ORDER BY trigger",
        id=row["id"],
    )
    return Check(**row, verdicts=[Verdict(**verdict) for verdict in verdicts])


def add_check(tx: Transaction, verdicts: Iterable[Verdict]) -> None:
    check_id = tx.value(
        """INSERT INTO checks (process_id, as_of, revision)
        SELECT id, clock, revision FROM processes WHERE id = %(process)s RETURNING id"""
    )
    for verdict in verdicts:
        tx.execute(
            "INSERT INTO verdicts VALUES (%(check)s, %(trigger)s, %(state)s, %(summary)s, %(numbers)s)",
            check=check_id,
            **vars(verdict) | {"numbers": Json(verdict.numbers)},
        )


def record_decision(tx: Transaction, check_id: int, decision: str) -> None:
    tx.execute("UPDATE checks SET decision = %(decision)s WHERE id = %(id)s", decision=decision, id=check_id)


def silences(tx: Transaction, since: datetime, until: datetime) -> list[float]:
    """How many days old the latest event was at each of these runs."""
    return tx.column(
        """SELECT (numbers ->> 'days')::float FROM checks JOIN verdicts ON check_id = id
        WHERE process_id = %(process)s AND as_of BETWEEN %(since)s AND %(until)s AND trigger = 'silence'""",
        since=since,
        until=until,
    )


def newest_cases_up_to(tx: Transaction, version: int, most: int = 20) -> list[datetime]:
    """For a version and those that led to it, the start of the newest case that it learned from."""
    return tx.column(
        """WITH RECURSIVE line AS (
            SELECT parent, newest_case_at FROM versions
            WHERE process_id = %(process)s AND version = %(version)s
            UNION ALL
            SELECT v.parent, v.newest_case_at FROM line
            JOIN versions v ON v.process_id = %(process)s AND v.version = line.parent
        ) SELECT newest_case_at FROM line LIMIT %(most)s""",
        version=version,
        most=most,
    )


def count_rejections(tx: Transaction, since: datetime) -> int:
    return tx.value(
        """SELECT count(*) FROM versions
        WHERE process_id = %(process)s AND as_of > %(since)s AND verdict = 'worse'""",
        since=since,
    )
