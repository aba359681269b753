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
