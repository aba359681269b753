"""Deliveries: which files were seen, and what became of each."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Literal

from caseward.store.connection import Row, Transaction


@dataclass
class Batch:
    id: int
    file: str
    as_of: datetime
    status: Literal["stored", "held", "unreadable", "superseded"] = "stored"
    reason: str | None = None
    rows: int = 0
    stored: int = 0
    corrected: int = 0
    duplicates: int = 0
    rejected: int = 0


def settled_files(tx: Transaction, reading: str) -> dict[str, str]:
    """The stamp of each file that there is no reason to open again while it keeps that stamp."""
    rows = tx.rows(
        """SELECT path, stamp FROM seen_files JOIN batches USING (process_id, checksum)
        WHERE process_id = %(process)s
          AND (status = 'stored' OR status <> 'superseded' AND reading = %(reading)s)""",
        reading=reading,
    )
    return {row["path"]: row["stamp"] for row in rows}


def remember_file(tx: Transaction, path: str, stamp: str, checksum: str) -> None:
    tx.execute(
        """INSERT INTO seen_files VALUES (%(process)s, %(path)s, %(stamp)s, %(checksum)s)
        ON CONFLICT (process_id, path) DO UPDATE SET stamp = excluded.stamp, checksum = excluded.checksum""",
        path=path,
        stamp=stamp,
        checksum=checksum,
    )


def is_settled(tx: Transaction, checksum: str, reading: str) -> bool:
    """Whether this content was stored, or was refused under the same settings."""
    return tx.value(
        """SELECT EXISTS (SELECT FROM batches WHERE process_id = %(process)s AND checksum = %(checksum)s
            AND (status = 'stored' OR status <> 'superseded' AND reading = %(reading)s))""",
        checksum=checksum,
        reading=reading,
    )


def open_batch(tx: Transaction, file: str, checksum: str, reading: str, as_of: datetime) -> Batch:
    """A new batch. It takes the place of an earlier, refused reading of the same content."""
    batch_id = tx.value(
        """WITH refused AS (
            UPDATE batches SET status = 'superseded'
            WHERE process_id = %(process)s AND checksum = %(checksum)s RETURNING id
        ), unheld AS (DELETE FROM held_events WHERE batch_id IN (SELECT id FROM refused)
        ), cleared AS (DELETE FROM quarantine WHERE batch_id IN (SELECT id FROM refused))
        INSERT INTO batches (process_id, as_of, file, checksum, reading, status)
        VALUES (%(process)s, %(as_of)s, %(file)s, %(checksum)s, %(reading)s, 'stored') RETURNING id""",
        as_of=as_of,
        file=file,
        checksum=checksum,
        reading=reading,
    )
    return Batch(batch_id, file, as_of)


def save_batch(tx: Transaction, batch: Batch) -> None:
    tx.execute(
        """UPDATE batches SET as_of = %(as_of)s, status = %(status)s, reason = %(reason)s,
            rows = %(rows)s, stored = %(stored)s, corrected = %(corrected)s,
            duplicates = %(duplicates)s, rejected = %(rejected)s
        WHERE id = %(id)s""",
        **asdict(batch),
    )


def find_batch(tx: Transaction, batch_id: int) -> Batch | None:
    row = tx.row(
        """SELECT id, file, as_of, status, reason, rows, stored, corrected, duplicates, rejected
        FROM batches WHERE process_id = %(process)s AND id = %(id)s""",
        id=batch_id,
    )
    return Batch(**row) if row else None


def list_batches(tx: Transaction, limit: int | None = None) -> list[Row]:
    return tx.rows(
        """SELECT id AS batch, as_of, file, status, rows, stored, corrected, duplicates, rejected, reason
        FROM batches WHERE process_id = %(process)s ORDER BY id DESC LIMIT %(limit)s""",
        limit=limit,
    )


def count_refused(tx: Transaction) -> int:
    return tx.value(
        "SELECT count(*) FROM batches WHERE process_id = %(process)s AND status IN ('held', 'unreadable')"
    )
