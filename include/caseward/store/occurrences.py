"""The on-call verdicts on scenarios, and the versions that were trained for confirmed ones."""

from dataclasses import dataclass, field, fields
from datetime import datetime

from psycopg2.extras import Json

from caseward.store.connection import Transaction
from caseward.store.statements import upsert


@dataclass(frozen=True)
class Occurrence:
    incident_id: int
    scenario: str
    confirmed: bool
    actor: str
    at: datetime
    changes: list[str] = field(default_factory=list)
    """How the estimates would change, for the expert to accept."""
    revised: str | None = None
    """The scenario with these changes, as YAML."""
    version: int | None = None
    """The version that was trained for it."""


COLUMNS = [each.name for each in fields(Occurrence)]


def save_occurrence(tx: Transaction, occurrence: Occurrence) -> None:
    """It replaces an earlier verdict on the same scenario and incident."""
    tx.execute(
        upsert("occurrences", COLUMNS, key="incident_id, scenario"),
        **vars(occurrence) | {"changes": Json(occurrence.changes)},
    )


def list_occurrences(tx: Transaction, incident_id: int | None = None) -> list[Occurrence]:
    """The latest first."""
    rows = tx.rows(
        f"""SELECT {", ".join(COLUMNS)} FROM occurrences
        WHERE process_id = %(process)s AND incident_id = coalesce(%(incident)s, incident_id)
        ORDER BY incident_id DESC, at DESC""",
        incident=incident_id,
    )
    return [Occurrence(**row) for row in rows]


def rejected_in(tx: Transaction, incident_id: int | None) -> set[str]:
    return {each.scenario for each in list_occurrences(tx, incident_id) if not each.confirmed}


def tie_versions(tx: Transaction) -> None:
    """Gives each confirmed occurrence the version that its response trained.

    Without one, it gets the latest that went live during the incident having learned from the event,
    and from no case that began after the event's last sign.
    """
    tx.execute(
        """UPDATE occurrences o SET version = coalesce((
            SELECT v.version FROM incidents i
            JOIN versions v ON v.process_id = i.process_id AND v.as_of >= i.opened_at
            LEFT JOIN responses r ON r.incident_id = i.id AND r.scenario = o.scenario AND r.state = 'done'
            LEFT JOIN retrainings t ON t.id = r.retraining_id AND t.version = v.version,
            LATERAL (
                SELECT min(since) AS since, max(as_of) AS seen_at FROM identifications
                WHERE incident_id = i.id AND scenario = o.scenario AND ongoing
            ) event
            WHERE i.id = o.incident_id AND v.strategy <> 'fallback'
              AND (v.process_id, v.version) IN (SELECT process_id, version FROM deployments)
              AND (t.id IS NOT NULL OR v.newest_case_at
                BETWEEN coalesce(event.since, i.since) AND coalesce(event.seen_at, i.found_at))
            ORDER BY t.id IS NULL, v.version DESC LIMIT 1
        ), version) WHERE process_id = %(process)s AND confirmed"""
    )


def tied_versions(tx: Transaction) -> dict[str, int]:
    """By scenario, the version of its latest confirmed occurrence that has one."""
    return {each.scenario: each.version for each in reversed(list_occurrences(tx)) if each.version}
