"""A process's events, read back as the event frame."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

import pandas as pd
import pyarrow as pa

from caseward.cases.revisions import ARRIVAL
from caseward.db.connection import Transaction
from caseward.db.frames import TEXT, TIME, copy_out
from caseward.db.tables import array_of

OF_CASES = """unnest(%(cases)s::text[]) AS wanted (case_id), LATERAL (
    SELECT * FROM {} WHERE process_id = %(process)s AND case_id = wanted.case_id OFFSET 0
) e"""
"""OFFSET 0 keeps the lookup per case, so that the cost follows the cases and not the table."""
CHANGE = {ARRIVAL: pa.int64(), "attribute": TEXT, "value": TEXT, "at": TIME}
NO_CHANGES = pa.schema(CHANGE).empty_table().to_pandas()


def events_of(tx: Transaction) -> "Events":
    return tx.cache.get(Events) or Events(tx)


@dataclass
class Events:
    """Those in PostgreSQL. A backtest puts its log in their place."""

    tx: Transaction

    def read(self, case_ids: Sequence[str], attributes: Iterable[str], as_of: datetime) -> pd.DataFrame:
        """These cases' events up to a time, in the order in which they arrived."""
        types = {"case": TEXT, "activity": TEXT, "time": TIME, ARRIVAL: pa.int64()}
        wanted = sorted(set(attributes) - set(types))
        names = {f"attribute_{number}": name for number, name in enumerate(wanted)}
        values = "".join(f", attributes ->> %({parameter})s" for parameter in names)
        return copy_out(
            self.tx,
            f"""SELECT e.case_id, activity, time, arrival {values} FROM {OF_CASES.format("events")}
            WHERE time <= %(as_of)s ORDER BY arrival""",
            types | dict.fromkeys(wanted, TEXT),
            cases=array_of(case_ids),
            as_of=as_of,
            **names,
        )

    def replaced(self, case_ids: Sequence[str], attributes: Collection[str]) -> pd.DataFrame | None:
        """Each value that a later delivery changed, the oldest first.

        A column that the row lacked was not known to be empty. It came as history does.
        """
        if not attributes or not self.tx.row(
            "SELECT 1 FROM replaced_events WHERE process_id = %(process)s LIMIT 1"
        ):
            return None
        return copy_out(
            self.tx,
            f"""WITH old AS MATERIALIZED (
                SELECT e.case_id, arrival, attributes, replaced_at FROM {OF_CASES.format("replaced_events")}
            ), states AS (
                SELECT arrival, attributes, replaced_at FROM old UNION ALL
                SELECT arrival, attributes, 'infinity' FROM {OF_CASES.format("events")}
                WHERE arrival IN (SELECT arrival FROM old)
            )
            SELECT arrival, name, value, replaced_at FROM (
                SELECT arrival, name, attributes ->> name AS value, attributes ? name AS had, replaced_at,
                    lead(attributes ->> name) OVER (PARTITION BY arrival, name ORDER BY replaced_at) AS next
                FROM states, unnest(%(names)s::text[]) name) steps
            WHERE had AND isfinite(replaced_at) AND value IS DISTINCT FROM next ORDER BY replaced_at""",
            CHANGE,
            cases=array_of(case_ids),
            names=list(attributes),
        )

    def columns(self, case_ids: Sequence[str] | None, filled_before: datetime | None = None) -> set[str]:
        """Of these cases' events, or of all. With a time, those that an event before it has a value for."""
        filled = f"CASE WHEN time < '{filled_before}' THEN jsonb_strip_nulls(attributes) END"
        return self._distinct(f"jsonb_object_keys({filled if filled_before else 'attributes'})", case_ids)

    def activities(self, case_ids: Sequence[str] | None) -> set[str]:
        return self._distinct("activity", case_ids)

    def _distinct(self, value: str, case_ids: Sequence[str] | None) -> set[str]:
        events = "events WHERE process_id = %(process)s" if case_ids is None else OF_CASES.format("events")
        return set(self.tx.column(f"SELECT DISTINCT {value} FROM {events}", cases=array_of(case_ids or ())))
