"""Taking in what is new at a source. Each is a module with `take_in`, under its name in the process file."""

from datetime import datetime
from importlib import import_module
from typing import Any, Protocol

from caseward import environment
from caseward.db.connection import Store
from caseward.environment import Connections
from caseward.events.delivery import take_received
from caseward.events.store.batches import Batch
from caseward.process import Process


class Source(Protocol):
    def __call__(
        self, store: Store, process: Process, as_of: datetime, connections: Connections
    ) -> list[Batch]:
        """Delivers what is new, each batch in a transaction of its own. With nothing new, no batch."""


def source_of(process: Process) -> Source:
    # Imported on demand, since SQLAlchemy is slow to load.
    return import_module(f"{__name__}.{process.source.kind}").take_in


def ingest(
    store: Store, process: Process, as_of: datetime, connections: Connections = environment.connection
) -> list[Batch]:
    # The source comes last, since its export is the later word on an event that the service was sent.
    return take_received(store, process, as_of) + source_of(process)(store, process, as_of, connections)


def totals(taken: list[Batch]) -> dict[str, Any]:
    counts = ("rows", "stored", "corrected", "duplicates", "rejected", "held_rows")
    held = [batch.file for batch in taken if batch.status != "stored"]
    return {name: sum(getattr(batch, name) for batch in taken) for name in counts} | {"held": held}
