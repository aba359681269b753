"""Incidents. A process has at most one open of each kind."""

from dataclasses import fields
from datetime import datetime

from psycopg2.extras import Json

from caseward.monitoring.incidents import Incident
from caseward.store.connection import Transaction

SELECT = f"SELECT {', '.join(f.name for f in fields(Incident))} FROM incidents WHERE process_id = %(process)s"


def open_incidents(tx: Transaction) -> dict[str, Incident]:
    """By kind."""
    return {row["kind"]: Incident(**row) for row in tx.rows(f"{SELECT} AND closed_at IS NULL ORDER BY id")}


def list_incidents(tx: Transaction, limit: int | None = None) -> list[Incident]:
    """The latest first."""
    return [Incident(**row) for row in tx.rows(f"{SELECT} ORDER BY id DESC LIMIT %(limit)s", limit=limit)]


def find_incident(tx: Transaction, incident_id: int) -> Incident | None:
    row = tx.row(f"{SELECT} AND id = %(id)s", id=incident_id)
    return Incident(**row) if row else None


def latest_incident(tx: Transaction, kind: str) -> Incident | None:
    row = tx.row(f"{SELECT} AND kind = %(kind)s ORDER BY id DESC LIMIT 1", kind=kind)
    return Incident(**row) if row else None


def add_incident(tx: Transaction, incident: Incident) -> int:
    return tx.value(
        """INSERT INTO incidents
            (process_id, kind, severity, title, since, opened_at, found_at, opening_findings, findings)
        VALUES (%(process)s, %(kind)s, %(severity)s, %(title)s, %(since)s, %(opened_at)s, %(found_at)s,
            %(findings)s, %(findings)s) RETURNING id""",
        **vars(incident) | {"findings": Json(incident.findings)},
    )


def update_incident(tx: Transaction, incident: Incident) -> None:
    tx.execute(
        """UPDATE incidents SET found_at = %(found_at)s, findings = %(findings)s, closed_at = %(closed_at)s
        WHERE id = %(id)s""",
        **vars(incident) | {"findings": Json(incident.findings)},
    )


def acknowledge(tx: Transaction, incident_id: int, actor: str, at: datetime) -> bool:
    """Whether there is such an incident. The first person to acknowledge it stays on record."""
    return (
        tx.execute(
            """UPDATE incidents SET acknowledged_by = coalesce(acknowledged_by, %(actor)s),
            acknowledged_at = coalesce(acknowledged_at, %(at)s)
        WHERE process_id = %(process)s AND id = %(id)s""",
            id=incident_id,
            actor=actor,
            at=at,
        )
        > 0
    )


def set_excuse(tx: Transaction, incident_id: int, excuse: str | None) -> None:
    """While an incident has an excuse, its trigger starts no retraining."""
    tx.execute(
        "UPDATE incidents SET excuse = %(excuse)s WHERE process_id = %(process)s AND id = %(id)s",
        id=incident_id,
        excuse=excuse,
    )
