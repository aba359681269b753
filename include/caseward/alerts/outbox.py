"""Alerts. One is stored in the transaction that causes it, and sent afterwards."""

from dataclasses import dataclass, replace
from typing import Literal

from caseward.alerts.alert import DIGEST, Alert, Section
from caseward.db.connection import Row, Transaction
from caseward.db.tables import Records

Delivery = Literal["waiting", "sent", "no_webhook", "refused", "acknowledged", "summarised"]
ALERTS = Records("alerts", Alert, "process", key=("key",))
UNSENT = "(delivery = 'waiting' OR NOT forwarded AND forwarding_error IS NOT NULL)"


@dataclass(frozen=True)
class Waiting:
    id: int
    alert: Alert
    attempts: int
    acknowledged: bool


def raise_alert(tx: Transaction, alert: Alert) -> None:
    tx.add(ALERTS, replace(alert, target_id=tx.target.id, as_of=tx.acted_at or alert.as_of))


def claim_waiting(tx: Transaction, after_id: int) -> Waiting | None:
    """The next alert to send, locked so that no other sender takes it."""
    return _claim(tx, f"delivery = 'waiting' AND id > {after_id:d}")


def claim_unforwarded(tx: Transaction, after_id: int, untried: bool) -> Waiting | None:
    which = "AND forwarding_error IS NULL" if untried else ""
    return _claim(tx, f"NOT forwarded AND id > {after_id:d} {which}")


def _claim(tx: Transaction, which: str) -> Waiting | None:
    row = tx.row(
        f"""SELECT id, attempts, {", ".join(ALERTS.columns)}, EXISTS (
            SELECT FROM incidents i WHERE i.id = incident_id AND acknowledged_at IS NOT NULL) AS acknowledged
        FROM alerts WHERE process_id = %(process)s AND {which} ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED"""
    )
    if not row:
        return None
    row["sections"] = [Section(**section) for section in row["sections"]]
    alert = Alert(**{name: row[name] for name in ALERTS.columns})
    return Waiting(row["id"], alert, row["attempts"], row["acknowledged"])


def record_attempt(tx: Transaction, alert_id: int, delivery: Delivery, error: str | None = None) -> None:
    tx.execute(
        """UPDATE alerts SET attempts = attempts + 1, last_error = %(error)s, delivery = %(delivery)s
        WHERE id = %(id)s""",
        id=alert_id,
        error=error,
        delivery=delivery,
    )


def record_forwarding(tx: Transaction, alert_id: int, error: str | None) -> None:
    sql = "UPDATE alerts SET forwarded = %(error)s IS NULL, forwarding_error = %(error)s WHERE id = %(id)s"
    tx.execute(sql, id=alert_id, error=error)


def forward_none(tx: Transaction) -> None:
    """So that a signed webhook that is added later gets no old alerts."""
    tx.execute(
        """UPDATE alerts SET forwarded = true, forwarding_error = NULL WHERE id IN (
            SELECT id FROM alerts WHERE process_id = %(process)s AND NOT forwarded FOR UPDATE SKIP LOCKED)"""
    )


def has_reached_slack(tx: Transaction, severity: str) -> bool:
    return tx.value(
        """SELECT EXISTS (SELECT FROM alerts WHERE process_id = %(process)s
            AND delivery = 'sent' AND severity = %(severity)s AND kind <> %(digest)s)""",
        severity=severity,
        digest=DIGEST,
    )


def count_waiting(tx: Transaction) -> int:
    return tx.value(f"SELECT count(*) FROM alerts WHERE process_id = %(process)s AND {UNSENT}")


def webhook_problem(tx: Transaction) -> str | None:
    """Why alerts are waiting, such as a revoked webhook, in sentences. None while Slack takes them."""
    return tx.value(
        f"""SELECT string_agg(DISTINCT error, ' ')
        FROM alerts, unnest(ARRAY[CASE WHEN delivery = 'waiting' THEN last_error END, forwarding_error]) error
        WHERE process_id = %(process)s AND {UNSENT}"""
    )


def list_alerts(tx: Transaction, limit: int | None = None, incident_id: int | None = None) -> list[Row]:
    """The latest ones, the oldest first. With a target, only its own and the feed's."""
    return tx.rows(
        """SELECT as_of, kind, severity, title, details, sections, action, delivery, last_error,
            t.name AS target, scenario, forwarding_error
        FROM alerts a LEFT JOIN targets t ON t.id = a.target_id
        WHERE a.process_id = %(process)s AND coalesce(target_id = %(target)s, true)
          AND (%(incident)s IS NULL OR incident_id = %(incident)s)
        ORDER BY a.id DESC LIMIT %(limit)s""",
        limit=limit,
        incident=incident_id,
    )[::-1]
