"""Events that the service has acknowledged. They wait in a table of their own for the next run.

Storing an event proper takes the process's lock, which a long step may hold. Appending here takes none.
A null says nothing of its column, since an event also gets one for each key that only its neighbours have.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pandas as pd
import pyarrow as pa

from caseward.cases.events import OF_CASES, Events
from caseward.cases.revisions import ARRIVAL
from caseward.db.connection import Row, Transaction
from caseward.db.frames import TEXT, TIME
from caseward.db.tables import array_of
from caseward.events.store import staging
from caseward.log.parsing import Chunk
from caseward.log.shaping.assembly import assembly_columns, event_order, events_of_changes
from caseward.log.strays import Era
from caseward.process.columns import Columns

NO_BATCH = 0
LAST_TO_ARRIVE = 2**62
# Without an id, an event that comes again with fewer or more columns has another key. The fuller one counts.
# Rows of one request have the same xmin, and are different events, as the rows of one file are.
HAS_FULLER_TWIN = """(
    SELECT bool_and(twin.xmin::text <> e.xmin::text) FROM received_events twin
    WHERE (twin.process_id, twin.case_id, twin.activity, twin.time)
        = (e.process_id, e.case_id, e.activity, e.time) AND twin.key <> e.key
      AND twin.attributes @> jsonb_strip_nulls(e.attributes)
      AND NOT e.attributes @> jsonb_strip_nulls(twin.attributes)) IS TRUE"""


def receive(tx: Transaction, chunk: Chunk, columns: Columns) -> None:
    staging.stage(tx, NO_BATCH, chunk, columns, table="received_events")


def any_received(tx: Transaction) -> bool:
    return tx.value("SELECT EXISTS (SELECT FROM received_events WHERE process_id = %(process)s)")


def hand_over(tx: Transaction, heir: str) -> None:
    """To the process with this name."""
    tx.execute(
        """UPDATE received_events r SET process_id = p.id FROM processes p
        WHERE r.process_id = %(process)s AND p.name = %(heir)s""",
        heir=heir,
    )


def _is_repeat(columns: Columns) -> str:
    return "false" if columns.id or columns.shape.has_own_keys else HAS_FULLER_TWIN


def stage_received(tx: Transaction, batch_id: int, columns: Columns) -> tuple[int, Era]:
    """Returns their number and their days. One that came again keeps its first place, and its last values."""
    count = tx.execute(
        f"""WITH taken AS (
            DELETE FROM received_events e WHERE process_id = %(process)s
            RETURNING *, {_is_repeat(columns)} AS is_repeat
        ), once AS (
            SELECT DISTINCT ON (case_id, key) *, min(arrival) OVER (PARTITION BY case_id, key) AS first
            FROM taken WHERE NOT is_repeat ORDER BY case_id, key, arrival DESC)
        INSERT INTO staged (time, arrival, batch_id, line, process_id, key, case_id, activity, attributes)
        SELECT time, first, %(batch)s, row_number() OVER (ORDER BY first), process_id, key, case_id, activity,
            jsonb_strip_nulls(attributes)
        FROM once ORDER BY first""",
        batch=batch_id,
    )
    [days] = tx.rows(
        """SELECT min(time)::date - '1970-01-01' AS first,
            max(time) FILTER (WHERE time <= now())::date - '1970-01-01' + 1 AS last FROM staged"""
    )
    return count, Era(days["first"], days["last"] or days["first"] + 1)


def latest_waiting(tx: Transaction, as_of: datetime) -> datetime | None:
    """The time of the latest event that has come since the last run, from the service or in a delivery."""
    return tx.value(
        """SELECT greatest(
            (SELECT max(time) FROM received_events WHERE process_id = %(process)s AND time <= %(as_of)s),
            (SELECT earliest FROM stale_cases WHERE process_id = %(process)s AND due <= %(as_of)s
             ORDER BY due DESC, earliest DESC LIMIT 1))""",
        as_of=as_of,
    )


@dataclass
class EventsSoFar(Events):
    """The stored events, then the received ones, then any that a request has only shown."""

    log_columns: Columns
    shown: Chunk | None = None

    def read(self, case_ids: Sequence[str], attributes: Iterable[str], as_of: datetime) -> pd.DataFrame:
        shape, in_frame = self.log_columns.shape, self.log_columns.in_frame
        # What is sent of an audit table are changes, so they join the changes that are stored.
        stored = "audit_changes" if shape.audit else "events"
        attributes = {*attributes, *map(in_frame, assembly_columns(self.log_columns))}
        columns = "replace(key::text, '-', '') AS key, e.case_id AS \"case\", activity, time, attributes"
        rows = self.tx.rows(
            f"""SELECT true AS stored, arrival, {columns} FROM {OF_CASES.format(stored)} UNION ALL
            SELECT false, arrival, {columns} FROM received_events e
            WHERE process_id = %(process)s AND case_id = ANY(%(cases)s::text[])
              AND NOT {_is_repeat(self.log_columns)} ORDER BY arrival""",
            cases=array_of(case_ids),
        )
        known = [each | {"stored": True} for each in _once_each(rows)]
        events = [each for each in _once_each([*known, *self._shown(case_ids)]) if each["time"] <= as_of]
        table = {name: pa.array([each[name] for each in events], TEXT) for name in ("case", "activity")}
        table["time"] = pa.array([each["time"] for each in events], TIME)
        table[ARRIVAL] = pa.array([each["arrival"] for each in events], pa.int64())
        for name in sorted(set(attributes) - set(table)):
            table[name] = pa.array([each["attributes"].get(name) for each in events], TEXT)
        frame = pa.table(table).to_pandas(use_threads=False)
        if shape.audit:  # These events have no numbers in the store yet.
            frame = events_of_changes(frame, self.log_columns).reset_index(drop=True)
            return frame.assign(**{ARRIVAL: LAST_TO_ARRIVE + frame.index})
        return (
            frame.take(event_order(frame, self.log_columns)).reset_index(drop=True) if shape.order else frame
        )

    def _shown(self, case_ids: Sequence[str]) -> list[Row]:
        if self.shown is None:
            return []
        values = {name: _values(column) for name, column in self.shown.events.items()}
        rows, wanted = [], set(case_ids)
        for number, key in enumerate(self.shown.keys.tolist()):
            attributes = {name: column[number] for name, column in values.items()}
            row: dict[str, Any] = {role: attributes.pop(role) for role in staging.ROLES}
            row |= {"stored": False, "arrival": LAST_TO_ARRIVE + number, "key": key, "attributes": attributes}
            rows += [row] if row["case"] in wanted else []
        return rows


def _values(column: pd.Series) -> list:
    return [None if pd.isna(value) else value for value in column.tolist()]


def _once_each(rows: list[Row]) -> list[Row]:
    """What the next run will make of the rows: one that is a stored event again only updates that event."""
    events = {(row["case"], row["key"]): row for row in rows if row["stored"]}
    sent: dict[tuple[str, str], Row] = {}
    for row in rows:
        if not row["stored"]:
            key = row["case"], row["key"]
            given = {name: value for name, value in row["attributes"].items() if value is not None}
            sent[key] = row | {"arrival": sent.get(key, row)["arrival"], "attributes": given}

    # Without an id, an event that is sent with fewer or more columns than it was stored with has another key.
    unclaimed: dict[tuple, list[tuple[str, str]]] = {}
    for key, event in events.items():
        if key not in sent:
            unclaimed.setdefault(_moment(event), []).append(key)
    for key, row in sent.items():
        alike = [] if key in events else unclaimed.get(_moment(row), [])
        if twin := next((each for each in alike if _agree(events[each], row)), None):
            alike.remove(key := twin)
        old = events.get(key, row)
        events[key] = row | {"arrival": old["arrival"], "attributes": old["attributes"] | row["attributes"]}
    return list(events.values())


def _moment(row: Row) -> tuple:
    return row["case"], row["activity"], row["time"]


def _agree(one: Row, other: Row) -> bool:
    return all(other["attributes"].get(name, value) == value for name, value in one["attributes"].items())
