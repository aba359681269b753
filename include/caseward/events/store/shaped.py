"""What `log.shaping.assembly` does for one file, done for a delivery and all that came before it."""

from collections.abc import Iterable
from datetime import datetime

import pandas as pd
import pyarrow as pa

from caseward.cases.events import OF_CASES
from caseward.db.connection import Transaction
from caseward.db.frames import TEXT, TIME, copy_in, copy_out
from caseward.db.tables import array_of
from caseward.events.store import staging
from caseward.log.identity import keys_of_ids
from caseward.log.shaping.assembly import event_order, events_of_changes
from caseward.process.columns import Columns

CASES_AT_ONCE = 20_000


def reverse_staged(tx: Transaction) -> None:
    tx.execute("UPDATE staged SET arrival = (SELECT min(arrival) + max(arrival) FROM staged) - arrival")


def put_older_pieces_first(tx: Transaction) -> None:
    """Where a newest-first export is cut inside a tie, the piece that comes next holds the earlier events.

    Such a piece ends, for that case, where the stored events begin. If the tie is all that either has of
    the case, it shows by being at the top of the file. Negative numbers come before all stored ones.
    """
    tx.execute(
        """WITH piece AS (
            SELECT case_id, min(time) AS first, max(time) AS last, array_agg(key) AS keys
            FROM staged GROUP BY case_id
        ), file AS (
            SELECT min(arrival) + max(arrival) AS shift, nullif(
                (SELECT time FROM staged ORDER BY arrival DESC LIMIT 1),
                (SELECT time FROM staged ORDER BY arrival LIMIT 1)) AS top FROM staged)
        UPDATE staged s SET arrival = arrival - shift FROM file, piece, LATERAL (
            SELECT min(time) AS first, max(time) AS last, bool_or(key = ANY(keys)) AS overlap FROM events
            WHERE process_id = %(process)s AND case_id = piece.case_id) stored
        WHERE s.case_id = piece.case_id AND piece.last = stored.first AND NOT overlap
          AND (piece.first < stored.last OR piece.last = top)"""
    )


def keep_latest_staged(tx: Transaction) -> None:
    tx.execute(
        "DELETE FROM staged s USING staged later WHERE s.key = later.key AND s.arrival < later.arrival"
    )


def replace_changes_by_events(tx: Transaction, batch_id: int, columns: Columns) -> int:
    """Stages all the events of the cases whose changes are staged. Returns how many changes were known.

    Every change is kept: the event that takes its value may come with a later delivery, or an earlier one.
    """
    known = tx.value(
        """SELECT count(*) FROM staged s WHERE EXISTS (
            SELECT FROM audit_changes WHERE process_id = %(process)s AND key = s.key OFFSET 0)"""
    )
    tx.execute(
        """INSERT INTO audit_changes AS c SELECT * FROM staged ON CONFLICT (key, process_id) DO UPDATE
        SET activity = excluded.activity, attributes = c.attributes || excluded.attributes
        WHERE c.activity <> excluded.activity OR NOT c.attributes @> excluded.attributes"""
    )
    pages = _staged_cases(tx)
    tx.execute("DELETE FROM staged")
    for cases in pages:
        names = tx.column(
            f"SELECT DISTINCT jsonb_object_keys(attributes) FROM {OF_CASES.format('audit_changes')}",
            cases=cases,
        )
        changes, places = _read(tx, "audit_changes", cases, names)
        events = events_of_changes(changes, columns)
        places = places.loc[events.index].reset_index(drop=True)
        # A case's first event has a key of its own, so that an earlier change corrects the starting state.
        starts = keys_of_ids("start", pa.array(events["case"].tolist(), TEXT)).to_pandas()
        keys = places["key"].where(events["case"].duplicated().to_numpy(), starts)
        staging.stage_events(tx, batch_id, events, keys, places["line"].to_numpy())
    return known


def match_by_key(tx: Transaction) -> None:
    tx.execute(
        """INSERT INTO matches SELECT key, key FROM staged s WHERE EXISTS (
            SELECT FROM events WHERE process_id = %(process)s AND key = s.key AND NOT (
                (activity, time) = (s.activity, s.time) AND attributes @> s.attributes) OFFSET 0)"""
    )


def sort_ties(tx: Transaction, columns: Columns, due: datetime) -> None:
    """`arrival` orders a case's events of one time, so these trade their numbers by the sort column."""
    tx.execute("CREATE TEMP TABLE trades (key uuid, old bigint, new bigint) ON COMMIT DROP")
    for cases in _staged_cases(tx):
        events, places = _read(tx, "events", cases, [columns.in_frame(columns.shape.order or "")])
        unsorted = event_order(events[["case", "time"]], columns)
        trades = places.take(event_order(events, columns)).rename(columns={"arrival": "old"})
        trades["new"] = places["arrival"].to_numpy()[unsorted]
        copy_in(tx, "trades", trades.loc[trades["old"] != trades["new"], ["key", "old", "new"]])
    tx.execute(
        """ANALYZE trades;
        UPDATE replaced_events SET arrival = new FROM trades WHERE process_id = %(process)s AND arrival = old;
        WITH moved AS (
            UPDATE events e SET arrival = new FROM trades t
            WHERE process_id = %(process)s AND e.key = t.key RETURNING case_id, time)
        INSERT INTO stale_cases
        SELECT DISTINCT %(process)s, case_id, greatest(time, %(due)s), time FROM moved;
        DROP TABLE trades""",
        due=due,
    )


def _staged_cases(tx: Transaction) -> list[str]:
    """In pages, which keep memory bounded."""
    cases = tx.column("SELECT DISTINCT case_id FROM staged ORDER BY 1")
    return [array_of(cases[start : start + CASES_AT_ONCE]) for start in range(0, len(cases), CASES_AT_ONCE)]


def _read(
    tx: Transaction, table: str, cases: str, attributes: Iterable[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """As they arrived: the rows as an event frame, and their `key`, `line` and `arrival`."""
    names = {f"attribute_{number}": name for number, name in enumerate(attributes)}
    places = {"\0key": TEXT, "\0line": pa.int64(), "\0arrival": pa.int64()}
    rows = copy_out(
        tx,
        f"""SELECT key, line, arrival, e.case_id, activity, time
            {"".join(f", attributes ->> %({parameter})s" for parameter in names)}
        FROM {OF_CASES.format(table)} ORDER BY arrival""",
        places | {"case": TEXT, "activity": TEXT, "time": TIME} | dict.fromkeys(names.values(), TEXT),
        cases=cases,
        **names,
    )
    return rows.iloc[:, 3:], rows.iloc[:, :3].set_axis(["key", "line", "arrival"], axis="columns")
