"""What a person does to an incident."""

from datetime import datetime

from caseward.errors import UserError
from caseward.process import Process
from caseward.store import incidents
from caseward.store.connection import Store


def acknowledge(store: Store, process: Process, incident_id: int, actor: str, at: datetime) -> None:
    """Its alerts stay out of Slack from now on."""
    with store.beside(process.name) as tx:
        if not incidents.acknowledge(tx, incident_id, actor, at):
            raise UserError(f"{process.name} has no incident {incident_id}")
