"""Responses to identified scenarios. A scenario gets one in each incident."""

from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from typing import Any, Literal

from caseward.store.connection import Transaction
from caseward.store.statements import insert

State = Literal[
    "notified",  # the mode only tells
    "waiting",  # for approval
    "approved",  # by a person, or by the mode `auto`
    "serving",  # its version stands in for the scenario's duration
    "done",
    "rejected",
    "expired",
    "cancelled",  # something stood in its way
    "withdrawn",  # the evidence changed; it may be proposed again
    "undone",
]
PENDING = ("waiting", "approved")


@dataclass
class Response:
    incident_id: int
    identification_id: int
    as_of: datetime
    scenario: str
    action: str
    mode: str
    plan: str
    """What it does, in words."""
    evidence: str
    timeout: timedelta
    state: State
    result: str | None = None
    runs: list[str] = field(default_factory=list)
    """The runs of the respond DAG that have asked for its approval."""
    answered_by: str | None = None
    answered_at: datetime | None = None
    retraining_id: int | None = None
    version: int | None = None
    """The version that it puts live."""
    replaced: int | None = None
    """The version that was live before."""
    until: datetime | None = None
    undone_by: str | None = None
    undone_at: datetime | None = None
    id: int = 0


COLUMNS = [each.name for each in fields(Response) if each.name != "id"]
# A retraining ends in another DAG, so its outcome is read from its own row.
OF_RETRAINING = {
    "version": "coalesce(t.version, r.version)",
    "result": "CASE WHEN r.state = 'done' THEN coalesce(t.result, r.result) ELSE r.result END",
}
SELECT = f"""SELECT r.id, {", ".join(f"{OF_RETRAINING.get(name, f'r.{name}')} AS {name}" for name in COLUMNS)}
    FROM responses r LEFT JOIN retrainings t ON t.id = r.retraining_id WHERE r.process_id = %(process)s"""


def add_response(tx: Transaction, response: Response) -> None:
    response.id = tx.value(
        f"{insert('responses', COLUMNS)} RETURNING id",
        **vars(response),
    )


def save_response(tx: Transaction, response: Response) -> None:
    tx.execute(
        f"UPDATE responses SET {', '.join(f'{name} = %({name})s' for name in COLUMNS)} WHERE id = %(id)s",
        **vars(response),
    )


def list_responses(tx: Transaction, incident_id: int | None = None) -> list[Response]:
    """The latest first."""
    return _all(tx, "incident_id = coalesce(%(incident)s, incident_id)", incident=incident_id)


def in_state(tx: Transaction, *states: str) -> list[Response]:
    return _all(tx, "state = ANY(%(states)s)", states=list(states))


def find_response(tx: Transaction, response_id: int) -> Response | None:
    return next(iter(_all(tx, "r.id = %(id)s", id=response_id)), None)


def asked_by(tx: Transaction, run: str) -> Response | None:
    return next(iter(_all(tx, "%(run)s = ANY(runs)", run=run)), None)


def response_to(tx: Transaction, incident_id: int | None, scenario: str | None) -> Response | None:
    condition = "incident_id = %(incident)s AND scenario = %(scenario)s AND state <> 'withdrawn'"
    return next(iter(_all(tx, condition, incident=incident_id, scenario=scenario)), None)


def _all(tx: Transaction, condition: str, **values: Any) -> list[Response]:
    return [Response(**row) for row in tx.rows(f"{SELECT} AND {condition} ORDER BY r.id DESC", **values)]
