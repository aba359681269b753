"""The drift tests' counts. A process has one set, which belongs to its live version."""

from caseward.monitoring.drift.watch import Watch
from caseward.store.connection import Transaction


def find_watch(tx: Transaction, version: int) -> Watch | None:
    content = tx.value(
        "SELECT content FROM watches WHERE process_id = %(process)s AND version = %(version)s",
        version=version,
    )
    return Watch.from_bytes(content) if content else None


def save_watch(tx: Transaction, version: int, watch: Watch) -> None:
    tx.execute(
        """INSERT INTO watches VALUES (%(process)s, %(version)s, %(content)s)
        ON CONFLICT (process_id) DO UPDATE SET version = excluded.version, content = excluded.content""",
        version=version,
        content=watch.to_bytes(),
    )


def forget_watch(tx: Transaction) -> None:
    """The next run counts afresh."""
    tx.execute("DELETE FROM watches WHERE process_id = %(process)s")
