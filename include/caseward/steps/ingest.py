"""Taking in what is new at a process's source."""

from datetime import datetime
from typing import Any

from caseward import environment
from caseward.environment import Connections
from caseward.process import Process
from caseward.steps.sources import source_of
from caseward.store.batches import Batch
from caseward.store.connection import Store


def ingest(
    store: Store, process: Process, as_of: datetime, connections: Connections = environment.connection
) -> list[Batch]:
    return source_of(process)(store, process, as_of, connections)


def totals(taken: list[Batch]) -> dict[str, Any]:
    counts = ("stored", "corrected", "duplicates", "rejected")
    held = [batch.file for batch in taken if batch.status != "stored"]
    return {name: sum(getattr(batch, name) for batch in taken) for name in counts} | {"held": held}
