"""A batch on its way in. It is staged whole, so that it can be stored or held whole."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

import pandas as pd

from caseward.log.reading import Chunk
from caseward.store.connection import Transaction
from caseward.store.frames import copy_in

CONTENT = "({0}.case_id, {0}.activity, {0}.time, jsonb_strip_nulls({0}.attributes))"
ROLES = ["case", "activity", "time"]


@contextmanager
def staging(tx: Transaction) -> Iterator[None]:
    """Makes the staging tables. An error inside undoes what was staged, and nothing else."""
    tx.execute(
        """SAVEPOINT staging;
        CREATE TEMP TABLE staged (LIKE events INCLUDING DEFAULTS) ON COMMIT DROP;
        CREATE TEMP TABLE staged_bad (LIKE quarantine) ON COMMIT DROP"""
    )
    try:
        yield
    except Exception:
        tx.execute("ROLLBACK TO SAVEPOINT staging")
        raise


def stage(tx: Transaction, batch_id: int, chunk: Chunk) -> None:
    owner = {"process_id": tx.state.id, "batch_id": batch_id}
    if len(chunk.events):
        good = chunk.events[ROLES].rename(columns={"case": "case_id"}).reset_index(drop=True)
        good = good.assign(
            key=chunk.keys.array, line=chunk.lines, attributes=_attributes(chunk.events), **owner
        )
        copy_in(tx, "staged", good)
    if len(chunk.rejected):
        content = [json.dumps(row) for row in chunk.rejected["row"]]
        copy_in(tx, "staged_bad", chunk.rejected[["key", "line", "reason"]].assign(content=content, **owner))


def _attributes(events: pd.DataFrame) -> list[str] | str:
    attributes = events.drop(columns=ROLES)
    if attributes.columns.empty:
        return "{}"
    return attributes.to_json(orient="records", lines=True).splitlines()


def stage_held(tx: Transaction, batch_id: int) -> None:
    tx.execute(
        """WITH released AS (DELETE FROM held_events WHERE batch_id = %(batch)s RETURNING *)
        INSERT INTO staged SELECT * FROM released""",
        batch=batch_id,
    )


def reject_clashing_ids(tx: Transaction) -> int:
    """Of the staged rows that share an id, keeps the last. Those that differ from it are bad."""
    return tx.execute(
        f"""WITH last AS (SELECT DISTINCT ON (key) * FROM staged ORDER BY key, arrival DESC),
        earlier AS (
            DELETE FROM staged USING last WHERE staged.key = last.key AND staged.arrival < last.arrival
            RETURNING staged.*, last.line AS kept,
                {CONTENT.format("staged")} <> {CONTENT.format("last")} AS differs
        )
        INSERT INTO staged_bad
        SELECT process_id, batch_id, md5(key || {CONTENT.format("earlier")}::text), line,
            'line ' || kept || ' has the same id and other values, and was kept',
            jsonb_build_object('case', case_id, 'activity', activity, 'time', time) || attributes
        FROM earlier WHERE differs"""
    )


def quarantine_staged(tx: Transaction) -> int:
    """The number of bad rows that were not in quarantine already."""
    return tx.execute("INSERT INTO quarantine SELECT * FROM staged_bad ON CONFLICT DO NOTHING")


def commonest_fault(tx: Transaction) -> str:
    return tx.value(
        """SELECT 'line ' || min(line) || ': ' || reason FROM staged_bad
        GROUP BY reason ORDER BY count(*) DESC, min(line) LIMIT 1"""
    )


def hold_staged(tx: Transaction) -> None:
    tx.execute("INSERT INTO held_events SELECT * FROM staged")


def correct_from_staged(tx: Transaction, as_of: datetime) -> int:
    """Gives stored events the values that the same id now has. The old values are kept aside."""
    return tx.execute(
        f"""WITH old AS (
            SELECT events.* FROM staged JOIN events USING (process_id, key)
            WHERE {CONTENT.format("events")} <> {CONTENT.format("staged")}
        ), kept AS (INSERT INTO replaced_events SELECT * FROM old
        ), marked AS (
            INSERT INTO stale_cases
            SELECT process_id, case_id, %(as_of)s FROM old UNION
            SELECT process_id, staged.case_id, greatest(staged.time, %(as_of)s)
            FROM staged JOIN old USING (process_id, key)
        )
        UPDATE events SET (case_id, activity, time, attributes, batch_id, line) =
            (staged.case_id, staged.activity, staged.time, staged.attributes, staged.batch_id, staged.line)
        FROM staged JOIN old USING (process_id, key)
        WHERE events.process_id = staged.process_id AND events.key = staged.key""",
        as_of=as_of,
    )


def store_staged(tx: Transaction, as_of: datetime) -> int:
    """Stores the staged events that are new, and marks their cases for the next update."""
    return tx.value(
        """WITH new AS (
            INSERT INTO events SELECT * FROM staged ON CONFLICT DO NOTHING RETURNING case_id, time
        ), marked AS (
            INSERT INTO stale_cases SELECT DISTINCT %(process)s, case_id, greatest(time, %(as_of)s) FROM new
        )
        SELECT count(*) FROM new""",
        as_of=as_of,
    )
