"""Deliveries, and what became of each."""

from dataclasses import asdict, dataclass, field, fields
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, Literal, cast

from psycopg2.extras import Json

from caseward.db.connection import Row, Transaction
from caseward.log.expectations import Result
from caseward.log.strays import Era
from caseward.process.columns import Columns


class Hold(StrEnum):
    """Why a batch was refused."""

    UNREADABLE = "unreadable"
    UNSETTLED_DATES = "unsettled_dates"
    BAD_ROWS = "bad_rows"
    EXPECTATION = "expectation"
    REWRITES_OUTCOMES = "rewrites_outcomes"
    MIXED_READINGS = "mixed_readings"
    DOUBLING = "doubling"


@dataclass
class Batch:
    id: int
    file: str
    as_of: datetime
    status: Literal["stored", "held", "unreadable", "superseded", "dismissed"] = "stored"
    reason: str | None = None
    rows: int = 0
    stored: int = 0
    corrected: int = 0
    duplicates: int = 0
    rejected: int = 0
    day_first: bool | None = None
    hold: Hold | None = None
    reuses_ids: bool = False
    expectations: list[Result] = field(default_factory=list)

    @property
    def held_rows(self) -> int:
        """The good rows that were not stored. With the other counts, they add up to `rows`."""
        return 0 if self.status == "stored" else self.rows - self.rejected

    @property
    def may_be_released(self) -> bool:
        return self.status == "held" and self.hold is not Hold.DOUBLING


FIELDS = [each.name for each in fields(Batch)]


def is_stored(tx: Transaction, checksum: str) -> bool:
    return is_settled(tx, checksum, reading="")


def is_settled(tx: Transaction, checksum: str, reading: str) -> bool:
    """Whether this content was stored, or was refused under the same settings."""
    return tx.value(
        """SELECT EXISTS (SELECT FROM batches WHERE process_id = %(process)s AND checksum = %(checksum)s
            AND (status = 'stored' OR status <> 'superseded' AND reading = %(reading)s))""",
        checksum=checksum,
        reading=reading,
    )


def any_stored(tx: Transaction) -> bool:
    """Whether an event of this process was ever stored."""
    return tx.value("SELECT EXISTS (SELECT FROM batches WHERE process_id = %(process)s AND stored > 0)")


def open_batch(
    tx: Transaction, file: str, checksum: str, reading: str, columns: Columns, as_of: datetime
) -> Batch:
    """A new batch, or an earlier, refused reading of the same content begun afresh."""
    values = {"file": file, "reading": reading, "columns": columns.model_dump_json()}
    if earlier := refused(tx, checksum, held_too=True):
        _empty(tx, earlier)
        sql = """UPDATE batches SET file = %(file)s, reading = %(reading)s, columns = %(columns)s,
            status = 'stored' WHERE id = %(id)s RETURNING id"""
        return Batch(tx.value(sql, id=earlier[0], **values), file, as_of)
    sql = """INSERT INTO batches (process_id, as_of, file, checksum, reading, columns, status)
        VALUES (%(process)s, %(as_of)s, %(file)s, %(checksum)s, %(reading)s, %(columns)s, 'stored')
        RETURNING id"""
    return Batch(tx.value(sql, as_of=as_of, checksum=checksum, **values), file, as_of)


def earlier_columns(tx: Transaction) -> dict[int, dict[str, Any]]:
    """Each `columns` block that events were stored with, by its first batch. `day_first` is as settled."""
    rows = tx.rows(
        """SELECT min(id) AS id, columns, day_first FROM batches
        WHERE process_id = %(process)s AND stored + corrected > 0 GROUP BY columns, day_first"""
    )
    return {
        row["id"]: row["columns"] | ({} if row["day_first"] is None else {"day_first": row["day_first"]})
        for row in rows
    }


def had_another_id(tx: Transaction, column: str) -> bool:
    """Whether events may have keys from before `columns.id` named this column."""
    return tx.value(
        """SELECT EXISTS (SELECT FROM batches WHERE process_id = %(process)s AND status = 'stored'
            AND rows > 0 AND columns ->> 'id' IS DISTINCT FROM %(column)s)""",
        column=column,
    )


def has_reused_ids(tx: Transaction, column: str) -> bool:
    return tx.value(
        """SELECT EXISTS (SELECT FROM batches
            WHERE process_id = %(process)s AND reuses_ids AND lower(columns ->> 'id') = lower(%(column)s))""",
        column=column,
    )


def refused(tx: Transaction, checksum: str, held_too: bool) -> list[int]:
    return tx.column(
        """SELECT id FROM batches WHERE process_id = %(process)s AND checksum = %(checksum)s
          AND (status = 'unreadable' OR status = 'held' AND %(held_too)s)""",
        checksum=checksum,
        held_too=held_too,
    )


def usual_order(tx: Transaction) -> bool | None:
    """Whether the day comes first, if the stored batches whose dates showed it all agree."""
    return tx.value(
        """SELECT bool_and(day_first) FROM batches WHERE process_id = %(process)s AND status = 'stored'
        HAVING count(DISTINCT day_first) = 1"""
    )


def latest_judged(tx: Transaction, batch_id: int | None) -> Batch | None:
    """This batch, or else the latest one, if it has results of expectations."""
    which = "expectations <> '[]' AND id = coalesce(%(id)s, id) ORDER BY id DESC LIMIT 1"
    return next(iter(_batches(tx, which, id=batch_id)), None)


def list_refused(tx: Transaction, limit: int | None = None) -> list[Batch]:
    return _batches(tx, "status IN ('held', 'unreadable') ORDER BY id DESC LIMIT %(limit)s", limit=limit)


def supersede(tx: Transaction, batch_id: int) -> bool:
    """Withdraws a refused batch and its alert. Returns whether that alert had been sent."""
    _empty(tx, [batch_id])
    return tx.value(
        """UPDATE batches SET status = 'superseded' WHERE id = %(id)s;
        WITH withdrawn AS (
            DELETE FROM alerts WHERE process_id = %(process)s AND key LIKE %(key)s RETURNING delivery
        ) SELECT EXISTS (SELECT FROM withdrawn WHERE delivery = 'sent')""",
        id=batch_id,
        key=f"batch {batch_id} %",
    )


def dismiss(tx: Transaction, batch: Batch) -> None:
    _empty(tx, [batch.id])
    batch.status = "dismissed"
    save_batch(tx, batch)


def delete_batch(tx: Transaction, batch_id: int) -> None:
    tx.execute("DELETE FROM batches WHERE id = %(id)s", id=batch_id)


def _empty(tx: Transaction, batch_ids: list[int]) -> None:
    for table in ("held_events", "quarantine"):
        tx.execute(f"DELETE FROM {table} WHERE batch_id = ANY(%(ids)s)", ids=batch_ids)


def save_batch(tx: Transaction, batch: Batch) -> None:
    changes = ", ".join(f"{name} = %({name})s" for name in FIELDS if name != "id")
    values = asdict(batch)
    values["expectations"] = Json(values["expectations"])
    tx.execute(f"UPDATE batches SET {changes} WHERE id = %(id)s", **values)


def save_period(tx: Transaction, batch_id: int, period: Era) -> None:
    sql = "UPDATE batches SET first_day = %(first)s, last_day = %(last)s WHERE id = %(id)s"
    tx.execute(sql, id=batch_id, first=period.first, last=period.last)


def stored_periods(tx: Transaction) -> list[Era]:
    """Where the stored events lie. Batches of the same months are taken together."""
    rows = tx.rows(
        """SELECT min(first_day) AS first, max(last_day) AS last, sum(stored)::bigint AS stored FROM batches
        WHERE process_id = %(process)s AND stored + corrected > 0 AND first_day IS NOT NULL
        GROUP BY first_day / 90, last_day / 90"""
    )
    return [Era(**row) for row in rows]


def has_failed_lately(tx: Transaction, result: Result, as_of: datetime, span: timedelta) -> bool:
    return tx.value(
        """SELECT EXISTS (SELECT FROM batches WHERE process_id = %(process)s AND status = 'stored'
            AND as_of > %(since)s AND expectations @> %(failure)s)""",
        since=as_of - span,
        failure=Json([{"expectation": result.expectation, "success": False}]),
    )


def find_batch(tx: Transaction, batch_id: int) -> Batch | None:
    return next(iter(_batches(tx, "id = %(id)s", id=batch_id)), None)


def _batches(tx: Transaction, which: str, **values: Any) -> list[Batch]:
    sql = f"SELECT {', '.join(FIELDS)} FROM batches WHERE process_id = %(process)s AND {which}"
    found = [Batch(**row) for row in tx.rows(sql, **values)]
    for batch in found:
        batch.hold = Hold(batch.hold) if batch.hold else None
        batch.expectations = [Result(**cast(Row, result)) for result in batch.expectations]
    return found


def list_batches(tx: Transaction, limit: int | None = None) -> list[Row]:
    return tx.rows(
        """SELECT id AS batch, as_of, file, status, rows, stored, corrected, duplicates, rejected, reason,
            CASE status WHEN 'stored' THEN 0 ELSE rows - rejected END AS held_rows, hold, expectations
        FROM batches WHERE process_id = %(process)s ORDER BY id DESC LIMIT %(limit)s""",
        limit=limit,
    )


def count_refused(tx: Transaction) -> int:
    return tx.value(
        "SELECT count(*) FROM batches WHERE process_id = %(process)s AND status IN ('held', 'unreadable')"
    )
