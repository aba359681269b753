"""Alerts. One is stored in the transaction that causes it, and sent afterwards."""

import re
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

from psycopg2.extras import Json

from caseward.alerts.alert import DIGEST, Alert, Section
from caseward.store.connection import Row, Transaction
from caseward.store.statements import insert

Delivery = Literal["waiting", "sent", "no_webhook", "refused", "acknowledged"]
COLUMNS = [field.name for field in fields(Alert)]
UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class Waiting:
    id: int
    alert: Alert
    attempts: int
    acknowledged: bool


def raise_alert(tx: Transaction, alert: Alert) -> None:
    values = _storable(asdict(alert))
    tx.execute(
        f"{insert('alerts', COLUMNS)} ON CONFLICT DO NOTHING",
        **values | {name: Json(values[name]) for name in ("details", "sections")},
    )


def claim_waiting(tx: Transaction, after_id: int) -> Waiting | None:
    """The next alert to send, locked so that no other sender takes it."""
    row = tx.row(
        f"""SELECT id, attempts, {", ".join(COLUMNS)}, EXISTS (
            SELECT FROM incidents i WHERE i.id = incident_id AND acknowledged_at IS NOT NULL) AS acknowledged
        FROM alerts WHERE process_id = %(process)s AND delivery = 'waiting' AND id > %(after)s
        ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED""",
        after=after_id,
    )
    if not row:
        return None
    row["sections"] = [Section(**section) for section in row["sections"]]
    alert = Alert(**{name: row[name] for name in COLUMNS})
    return Waiting(row["id"], alert, row["attempts"], row["acknowledged"])


def record_attempt(tx: Transaction, alert_id: int, delivery: Delivery, error: str | None = None) -> None:
    tx.execute(
        """UPDATE alerts SET attempts = attempts + 1, last_error = %(error)s, delivery = %(delivery)s
        WHERE id = %(id)s""",
        id=alert_id,
        error=error,
        delivery=delivery,
    )


def has_reached_slack(tx: Transaction, severity: str) -> bool:
    return tx.value(
        """SELECT EXISTS (SELECT FROM alerts WHERE process_id = %(process)s
            AND delivery = 'sent' AND severity = %(severity)s AND kind <> %(digest)s)""",
        severity=severity,
        digest=DIGEST,
    )


def count_waiting(tx: Transaction) -> int:
    return tx.value("SELECT count(*) FROM alerts WHERE process_id = %(process)s AND delivery = 'waiting'")


def webhook_problem(tx: Transaction) -> str | None:
    """Why alerts are waiting, such as a revoked webhook, in sentences. None while Slack takes them."""
    return tx.value(
        """SELECT string_agg(DISTINCT last_error, ' ') FROM alerts
        WHERE process_id = %(process)s AND delivery = 'waiting'"""
    )


def list_alerts(tx: Transaction) -> list[Row]:
    return tx.rows(
        """SELECT as_of, kind, severity, title, details, sections, action, delivery, last_error FROM alerts
        WHERE process_id = %(process)s ORDER BY id"""
    )


def _storable(value: Any) -> Any:
    """An error's text may hold characters that PostgreSQL refuses."""
    match value:
        case str():
            return UNSTORABLE.sub("\ufffd", value)
        case list():
            return list(map(_storable, value))
        case dict():
            return {name: _storable(each) for name, each in value.items()}
    return value
