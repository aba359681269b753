"""A table or a query. Each run reads the latest rows again, and the earlier ones that have changed."""

import hashlib
from contextlib import suppress
from datetime import datetime
from time import sleep

from caseward.db.connection import Store
from caseward.environment import Connections
from caseward.errors import UserError
from caseward.events.delivery import Delivery, take
from caseward.events.sources.database.address import connected
from caseward.events.sources.database.faults import RolledBack
from caseward.events.sources.database.table import SourceTable
from caseward.events.store import batches, cursors
from caseward.events.store.batches import Batch
from caseward.log.parsing import Parser
from caseward.process import Process

PAUSES = (1, 3)
"""The seconds before each further attempt."""


def take_in(store: Store, process: Process, as_of: datetime, connections: Connections) -> list[Batch]:
    for pause in PAUSES:
        with suppress(RolledBack):
            return _take_once(store, process, as_of, connections)
        sleep(pause)
    return _take_once(store, process, as_of, connections)


def _take_once(store: Store, process: Process, as_of: datetime, connections: Connections) -> list[Batch]:
    settings, columns = process.source.sql, process.columns
    assert settings is not None
    cursor = settings.cursor or columns.time
    name = settings.table or "the query"
    read = (settings.connection, settings.table, settings.query, cursor)
    source = hashlib.sha256(repr(read).encode()).hexdigest()[:16]

    with store.changing(process.name) as tx, connected(settings, process.folder, connections) as connection:
        table = SourceTable(connection, settings, columns)
        wanted, following = table.unread(cursors.position_of(tx, source), as_of)
        # Fetched now in case the parser asks, since no query may interrupt the rows.
        dates = table.dates() if columns.day_first is None else []
        parser = Parser(name, columns, lambda: dates)
        # Rows that share a cursor value are always read together, so a missing one has changed.
        same_by = [columns.in_frame(column) for column in table.primary_key or [cursor]]
        delivery = Delivery(name, source, map(parser.chunk, table.read(wanted)), same_by)
        batch, is_news = take(tx, process, delivery, as_of)
        if batch.status == "unreadable":
            raise UserError(f"source.sql: {batch.reason}")
        if following and batch.status == "stored":
            cursors.save_position(tx, source, following)
        if not is_news:
            batches.delete_batch(tx, batch.id)
        return [batch] if is_news else []
