"""What each path held when it was last read."""

from dataclasses import asdict, dataclass
from datetime import datetime

from caseward.db.connection import Transaction


@dataclass
class SeenFile:
    path: str
    stamp: str
    """Its size, then its times of change."""
    checksum: str
    unended_line: int | None = None
    """The line of its last row, if no line end follows that."""

    @property
    def size(self) -> int:
        return int(self.stamp.partition(":")[0])


def settled(tx: Transaction, reading: str) -> dict[str, str]:
    """The stamp of each file that there is no reason to open again while it keeps that stamp."""
    # IS TRUE has the checksums hashed. A join would be quadratic until the tables are analysed.
    return tx.value(
        """SELECT coalesce(json_object_agg(path, stamp), '{}') FROM seen_files
        WHERE process_id = %(process)s AND (checksum IN (
            SELECT checksum FROM batches WHERE process_id = %(process)s
              AND (status = 'stored' OR status <> 'superseded' AND reading = %(reading)s))) IS TRUE""",
        reading=reading,
    )


def find(tx: Transaction, path: str) -> SeenFile | None:
    row = tx.row(
        """SELECT path, stamp, checksum, unended_line FROM seen_files
        WHERE process_id = %(process)s AND path = %(path)s""",
        path=path,
    )
    return SeenFile(**row) if row else None


def remember(tx: Transaction, file: SeenFile) -> None:
    tx.execute(
        """INSERT INTO seen_files VALUES (%(process)s, %(path)s, %(stamp)s, %(checksum)s, %(unended_line)s)
        ON CONFLICT (process_id, path) DO UPDATE
        SET stamp = excluded.stamp, checksum = excluded.checksum, unended_line = excluded.unended_line""",
        **asdict(file),
    )


def keep_waiting(tx: Transaction, path: str, stamp: str, as_of: datetime) -> datetime:
    """Returns the time of the first run that found the file unfinished."""
    return tx.value(
        """INSERT INTO waiting_files VALUES (%(process)s, %(path)s, %(stamp)s, %(as_of)s)
        ON CONFLICT (process_id, path) DO UPDATE SET stamp = excluded.stamp RETURNING since""",
        path=path,
        stamp=stamp,
        as_of=as_of,
    )


def end_waiting(tx: Transaction, path: str) -> str | None:
    """Returns the stamp that the file had while it waited."""
    sql = "DELETE FROM waiting_files WHERE process_id = %(process)s AND path = %(path)s RETURNING stamp"
    return tx.value(sql, path=path)


def retract_last_row(tx: Transaction, file: SeenFile, as_of: datetime) -> None:
    """The row went on after the file was read, so what was made of it is wrong."""
    from_that_row = """process_id = %(process)s AND line = %(unended_line)s AND batch_id = ANY(ARRAY(
        SELECT id FROM batches WHERE process_id = %(process)s AND checksum = %(checksum)s))"""
    tx.execute(
        f"""DELETE FROM quarantine WHERE {from_that_row};
        DELETE FROM audit_changes WHERE {from_that_row};
        WITH retracted AS (DELETE FROM events WHERE {from_that_row} RETURNING *)
        INSERT INTO stale_cases SELECT process_id, case_id, %(as_of)s, time FROM retracted""",
        as_of=as_of,
        **asdict(file),
    )
