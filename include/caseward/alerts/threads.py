"""The Slack thread of each incident that a bot has announced."""

import re
from dataclasses import dataclass

from caseward.alerts.alert import Alert, Severity
from caseward.db.connection import Transaction
from caseward.db.tables import Records


@dataclass(frozen=True)
class Thread:
    incident_id: int
    severity: Severity
    """Of the first message, and so which of the process's channels it is in."""
    channel: str
    ts: str
    told: str = "opened"
    """The latest of `opened`, `acknowledged` and `closed` that the thread has heard of."""


THREADS = Records("slack_threads", Thread, "process", key=("incident_id",))


def incident_of(alert: Alert) -> int | None:
    """An alert that must outlast an acknowledgement has no `incident_id`, and only links to the incident."""
    linked = re.fullmatch(r"/caseward/[^/]+/incidents/(\d+)", alert.path or "")
    return alert.incident_id or (int(linked[1]) if linked else None)


def start_thread(tx: Transaction, thread: Thread) -> None:
    if tx.row("SELECT 1 FROM incidents WHERE id = %(id)s", id=thread.incident_id):
        tx.add(THREADS, thread)


def claim_news(tx: Transaction, after_id: int) -> tuple[Thread, Alert] | None:
    """The next thread that has not heard how its incident stands, locked, with its new `told`."""
    row = tx.row(
        """SELECT incident_id, t.severity, channel, ts, state, acknowledged_by, i.target_id,
            coalesce(closed_at, acknowledged_at) AS at
        FROM slack_threads t JOIN incidents i ON i.id = incident_id, LATERAL (SELECT CASE
            WHEN closed_at IS NOT NULL THEN 'closed' WHEN acknowledged_at IS NOT NULL THEN 'acknowledged'
            END AS state) now
        WHERE t.process_id = %(process)s AND incident_id > %(after)s AND state <> told
        ORDER BY incident_id LIMIT 1 FOR UPDATE OF t SKIP LOCKED""",
        after=after_id,
    )
    if not row:
        return None
    thread = Thread(*(row[name] for name in ("incident_id", "severity", "channel", "ts", "state")))
    title = "the incident is over" if thread.told == "closed" else f"acknowledged by {row['acknowledged_by']}"
    return thread, Alert(
        "", row["at"], thread.told, "info", title, incident_id=thread.incident_id, target_id=row["target_id"]
    )
