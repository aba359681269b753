"""Alerts. One is stored in the transaction that causes it, and sent afterwards."""

from psycopg2.extras import Json

from caseward.alerts.alert import Alert
from caseward.store.connection import Row, Transaction


def raise_alert(tx: Transaction, alert: Alert) -> None:
    tx.execute(
        """INSERT INTO alerts (process_id, key, as_of, kind, severity, title, details)
        VALUES (%(process)s, %(key)s, %(as_of)s, %(kind)s, %(severity)s, %(title)s, %(details)s)
        ON CONFLICT DO NOTHING""",
        **vars(alert) | {"details": Json(alert.details)},
    )


def claim_waiting(tx: Transaction, after_id: int) -> tuple[int, Alert] | None:
    """The next alert to send, locked so that no other sender takes it."""
    row = tx.row(
        """SELECT id, key, as_of, kind, severity, title, details FROM alerts
        WHERE process_id = %(process)s AND delivery = 'waiting' AND id > %(after)s
        ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED""",
        after=after_id,
    )
    return (row.pop("id"), Alert(**row)) if row else None


def record_attempt(tx: Transaction, alert_id: int, error: str | None) -> None:
    tx.execute(
        """UPDATE alerts SET attempts = attempts + 1, last_error = %(error)s, delivery = %(delivery)s
        WHERE id = %(id)s""",
        id=alert_id,
        error=error,
        delivery="waiting" if error else "sent",
    )


def leave_unsent(tx: Transaction) -> None:
    """Without a webhook. One that is added later must not receive months of old alerts.

    An alert that a webhook has failed to take keeps waiting for it.
    """
    tx.execute(
        """UPDATE alerts SET delivery = 'no_webhook'
        WHERE process_id = %(process)s AND delivery = 'waiting' AND attempts = 0"""
    )


def count_waiting(tx: Transaction) -> int:
    return tx.value("SELECT count(*) FROM alerts WHERE process_id = %(process)s AND delivery = 'waiting'")


def list_alerts(tx: Transaction) -> list[Row]:
    return tx.rows(
        """SELECT as_of, kind, severity, title, details, delivery, last_error FROM alerts
        WHERE process_id = %(process)s ORDER BY id"""
    )
