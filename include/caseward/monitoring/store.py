"""Each run's verdicts with the decision that followed from them, and the incidents."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from caseward.db.connection import Store, Transaction
from caseward.db.tables import Records
from caseward.errors import UserError
from caseward.monitoring.incidents import Incident
from caseward.monitoring.verdict import Verdict
from caseward.process import Process
from caseward.timeline import facts
from caseward.timeline.facts import Kind


@dataclass
class Check:
    as_of: datetime
    revision: int
    verdicts: list[Verdict]
    decision: str | None = None
    id: int | None = None

    def __post_init__(self) -> None:
        self.verdicts = [Verdict(**each) if isinstance(each, dict) else each for each in self.verdicts]

    @property
    def request(self) -> str:
        """Names the retraining that it asks for."""
        return f"check {self.id}"


MOST_REMEMBERED = 20
CHECKS = Records("checks", Check)
INCIDENTS = Records("incidents", Incident, "process")


def open_incidents(tx: Transaction) -> dict[str, Incident]:
    """The target's by kind or, without a target, the feed's.

    Only drift has several at once. Of those that were found last, it is the one that most asks to retrain.
    """
    found = tx.find(INCIDENTS, target_id=tx.target.id, closed_at=None)
    ranked = sorted(found, key=lambda each: (each.found_at, not each.excuse, -each.since.timestamp()))
    return {each.kind: each for each in ranked}


def open_episodes(tx: Transaction) -> list[Incident]:
    """The latest first."""
    return tx.find(INCIDENTS, target_id=tx.target.id, kind="drift", closed_at=None)


def recent_episodes(tx: Transaction) -> list[Incident]:
    return tx.find(INCIDENTS, MOST_REMEMBERED, target_id=tx.target.id, kind="drift")


def list_incidents(tx: Transaction, limit: int | None = None, **where: Any) -> list[Incident]:
    """The latest first: the feed's and the target's or, without a target, each that has been told of."""
    if tx.target_name is None:
        return tx.find(INCIDENTS, limit, follows=None, **where)
    found = (
        each for owner in {None, tx.target.id} for each in tx.find(INCIDENTS, limit, target_id=owner, **where)
    )
    return sorted(found, key=lambda each: -(each.id or 0))[:limit]


def acknowledge_incident(store: Store, process: Process, number: int, actor: str, at: datetime) -> None:
    """Its alerts stay out of Slack from now on. The first person to acknowledge it stays on record."""
    with store.beside(process.name) as tx:
        if not (incident := tx.first(INCIDENTS, id=number)):
            raise UserError(f"{process.name} has no incident {number}")
        if not incident.acknowledged_by:
            tx.update(INCIDENTS, incident, acknowledged_by=actor, acknowledged_at=at)
            owner = next((each.name for each in tx.targets if each.id == incident.target_id), None)
            tx.acted_at = at
            facts.record(tx.on(owner), Kind.ACKNOWLEDGED, actor, incident_id=number)
