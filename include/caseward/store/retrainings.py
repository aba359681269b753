"""Retrainings on their way through the stages. A process has at most one open."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from psycopg2.extras import Json

from caseward.store.connection import Transaction

Stage = Literal["requested", "selected", "trained", "evaluated", "finished"]


@dataclass
class Retraining:
    id: int
    process_id: int
    request: str
    as_of: datetime
    question: str
    reason: str
    changes: dict[str, Any]
    stage: Stage
    selection: dict[str, Any]
    trial_fit: int | None
    version: int | None
    result: str | None


def add_retraining(tx: Transaction, request: str, reason: str, changes: dict[str, Any]) -> int:
    return tx.value(
        """INSERT INTO retrainings (process_id, request, as_of, question, reason, changes)
        SELECT id, %(request)s, clock, question, %(reason)s, %(changes)s FROM processes WHERE id = %(process)s
        RETURNING id""",
        request=request,
        reason=reason,
        changes=Json(changes),
    )


def requested_as(tx: Transaction, request: str) -> int | None:
    return tx.value(
        "SELECT id FROM retrainings WHERE process_id = %(process)s AND request = %(request)s", request=request
    )


def open_retraining_id(tx: Transaction) -> int | None:
    return tx.value("SELECT id FROM retrainings WHERE process_id = %(process)s AND stage <> 'finished'")


def get_retraining(tx: Transaction, retraining_id: int) -> Retraining:
    [row] = tx.rows(
        "SELECT * FROM retrainings WHERE process_id = %(process)s AND id = %(id)s", id=retraining_id
    )
    return Retraining(**row)


def save_retraining(tx: Transaction, retraining: Retraining) -> None:
    tx.execute(
        """UPDATE retrainings SET as_of = %(as_of)s, stage = %(stage)s, selection = %(selection)s,
            trial_fit = %(trial_fit)s, version = %(version)s, result = %(result)s WHERE id = %(id)s""",
        **vars(retraining) | {"selection": Json(retraining.selection)},
    )


def finish(tx: Transaction, retraining_id: int, result: str) -> None:
    """Closes a retraining. Its cases stay on record with the fits that were made from them."""
    tx.execute(
        """UPDATE retrainings SET stage = 'finished', selection = DEFAULT, result = %(result)s
        WHERE id = %(id)s""",
        id=retraining_id,
        result=result,
    )
