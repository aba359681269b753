"""The sources, by their names in the process file. Each is a module with `take_in`."""

from datetime import datetime
from importlib import import_module
from typing import Protocol

from caseward.environment import Connections
from caseward.process import Process
from caseward.store.batches import Batch
from caseward.store.connection import Store


class Source(Protocol):
    def __call__(
        self, store: Store, process: Process, as_of: datetime, connections: Connections
    ) -> list[Batch]:
        """Delivers what is new, each batch in a transaction of its own. With nothing new, no batch."""


def source_of(process: Process) -> Source:
    # Imported on demand, since SQLAlchemy is slow to load.
    return import_module(f"{__name__}.{process.source.kind}").take_in
