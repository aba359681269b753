"""Telling the process owner which cases became at risk."""

import uuid

from caseward.alerts.digest import digest
from caseward.indicators import indicator_for
from caseward.process import Process
from caseward.store import digests, outbox
from caseward.store.connection import Store


def raise_digest(store: Store, process: Process) -> int:
    """Returns the number of cases that are at risk for the first time."""
    if not (settings := process.alerts.digest):
        return 0
    with store.changing(process.name) as tx:
        key = f"digest {uuid.uuid4()}"
        if count := digests.cover_new_cases(tx, key, settings.above):
            predicts = indicator_for(process).describe()
            outbox.raise_alert(tx, digest(key, tx.clock, process.name, predicts, count))
        return count
