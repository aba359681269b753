"""The team's own source: a function that fetches rows. They are validated and matched like any delivery."""

from datetime import datetime

import pandas as pd

from caseward import user_code
from caseward.days import time_of
from caseward.db.connection import Store
from caseward.environment import Connections
from caseward.events.delivery import deliver
from caseward.events.sources.files import file_checksum
from caseward.events.store import batches
from caseward.events.store.batches import Batch
from caseward.log.frames import as_file
from caseward.log.reading import read_chunks
from caseward.process import Process


def take_in(store: Store, process: Process, as_of: datetime, connections: Connections) -> list[Batch]:
    code = process.source.custom
    assert code is not None
    with store.reading(process.name) as tx:
        # Not the latest event's time: the service may have been sent one that is far newer than the source's.
        latest = tx.value(
            """SELECT max(least(last_day - 1, floor(extract(epoch FROM as_of) / 86400))) FROM batches
            WHERE process_id = %(process)s AND file = %(name)s AND status = 'stored'""",
            name=code.use,
        )
    since = None if latest is None else time_of((int(latest) - 1) * 86_400)
    with user_code.blamed_on(code.use):
        rows = user_code.load(code.use)(code.parameters, since, as_of)
        if not isinstance(rows, pd.DataFrame):
            raise TypeError(f"it returned {type(rows).__name__}, and not a pandas frame")
    if rows.empty:
        return []
    with as_file(rows) as path, store.changing(process.name) as tx:
        chunks = read_chunks(path, process.columns, usual_order=batches.usual_order(tx))
        batch = deliver(tx, process, code.use, file_checksum(path), chunks, as_of)
    return [batch] if batch else []
