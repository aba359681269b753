"""What lately happened to a process, the latest first."""

from caseward.alerts.alert import Severity
from caseward.store.connection import Row, Transaction


def deployments(tx: Transaction, limit: int) -> list[Row]:
    return tx.rows(
        """SELECT version, as_of, pinned, reason, actor FROM deployments
        WHERE process_id = %(process)s ORDER BY id DESC LIMIT %(limit)s""",
        limit=limit,
    )


def retraining(tx: Transaction) -> Row | None:
    return tx.row(
        """SELECT as_of, reason, stage, result FROM retrainings
        WHERE process_id = %(process)s ORDER BY id DESC LIMIT 1"""
    )


def alerts(tx: Transaction, limit: int) -> list[Row]:
    return tx.rows(
        """SELECT as_of, severity, title, delivery FROM alerts
        WHERE process_id = %(process)s ORDER BY id DESC LIMIT %(limit)s""",
        limit=limit,
    )


def opening_details(tx: Transaction, incident_id: int) -> list[str]:
    """What the incident's alert said."""
    sql = """SELECT details FROM alerts WHERE process_id = %(process)s AND incident_id = %(id)s
        ORDER BY id LIMIT 1"""
    return tx.value(sql, id=incident_id) or []


def alerted_severity(tx: Transaction, incident_id: int | None) -> Severity | None:
    sql = """SELECT severity FROM alerts WHERE process_id = %(process)s AND incident_id = %(id)s
        ORDER BY id DESC LIMIT 1"""
    return tx.value(sql, id=incident_id)


def scenarios(tx: Transaction) -> dict[int | None, str]:
    """By incident, the scenario that explains it, unless a person has rejected that."""
    rows = tx.rows(
        """SELECT i.id, latest.scenario FROM incidents i, LATERAL (
            SELECT scenario FROM identifications WHERE incident_id = i.id ORDER BY id DESC LIMIT 1
        ) latest
        WHERE process_id = %(process)s AND scenario IS NOT NULL AND NOT EXISTS (
            SELECT FROM occurrences WHERE incident_id = i.id AND scenario = latest.scenario AND NOT confirmed
        )"""
    )
    return {row["id"]: row["scenario"] for row in rows}


def failure_since_last_run(tx: Transaction) -> Row | None:
    return tx.row(
        """SELECT title, details FROM alerts
        WHERE process_id = %(process)s AND kind = 'failed_task' AND as_of >= coalesce(%(clock)s, as_of)
        ORDER BY id DESC LIMIT 1""",
        clock=tx.state.clock,
    )


def accuracy(tx: Transaction, figure: str) -> Row | None:
    """The latest day's row that has this figure: `measured` or `estimated`."""
    return tx.row(
        f"""SELECT * FROM report_accuracy WHERE process = %(name)s AND subgroup = '' AND {figure} IS NOT NULL
        ORDER BY day DESC LIMIT 1""",
        name=tx.state.name,
    )


def bad_rows(tx: Transaction, batch_id: int | None, limit: int, offset: int) -> tuple[int, list[Row]]:
    """How many are in quarantine, of one batch or of all, and a page of them."""
    found = "FROM quarantine WHERE process_id = %(process)s AND (%(batch)s IS NULL OR batch_id = %(batch)s)"
    rows = tx.rows(
        f"""SELECT b.file, q.line, q.reason, q.content FROM (
            SELECT * {found} ORDER BY batch_id DESC, line LIMIT %(limit)s OFFSET %(offset)s
        ) q JOIN batches b ON b.id = q.batch_id ORDER BY b.id DESC, q.line""",
        batch=batch_id,
        limit=limit,
        offset=offset,
    )
    return tx.value(f"SELECT count(*) {found}", batch=batch_id), rows
