"""A batch on its way in. It is staged whole, so that it can be stored or held whole."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

import numpy as np
import pandas as pd
import psycopg2
import pyarrow as pa
import pyarrow.compute as pc

from caseward.db.connection import Transaction
from caseward.db.frames import copy_in
from caseward.db.tables import array_of
from caseward.errors import UserError
from caseward.log.parsing import Chunk
from caseward.log.values import each, rewrite, stored_ids
from caseward.process.columns import Columns

CONTENT = "({0}.case_id, {0}.activity, {0}.time, jsonb_strip_nulls({0}.attributes))"
ROLES = ["case", "activity", "time"]
# The staged bad rows, less those that came with an earlier batch that was stored all the same.
UNACCEPTED = """staged_bad s WHERE NOT EXISTS (
    SELECT FROM quarantine q JOIN batches b ON b.id = q.batch_id
    WHERE (q.process_id, q.key) = (s.process_id, s.key)
      AND b.id <> s.batch_id AND b.status = 'stored' OFFSET 0)"""
QUOTING_ERRORS = (psycopg2.DataError, psycopg2.IntegrityError, pa.ArrowException, ValueError, LookupError)


@contextmanager
def staging(tx: Transaction) -> Iterator[None]:
    """Makes the staging tables. A user's mistake inside undoes what was staged, and nothing else."""
    tx.execute(
        """SAVEPOINT staging;
        CREATE TEMP TABLE staged (LIKE events INCLUDING DEFAULTS) ON COMMIT DROP;
        CREATE TEMP TABLE staged_bad (LIKE quarantine, fault text) ON COMMIT DROP;
        CREATE TEMP TABLE as_before (
            case_id text COLLATE "C", activity text, time timestamptz, key uuid,
            line bigint, like_batch bigint, cause text,
            is_respelt boolean, shares_line boolean) ON COMMIT DROP;
        CREATE TEMP TABLE matches (stored_key uuid, staged_key uuid) ON COMMIT DROP"""
    )
    try:
        yield
    except UserError:
        tx.execute("ROLLBACK TO SAVEPOINT staging")
        raise
    except QUOTING_ERRORS as error:
        # A failed task's message goes to Slack, and these may quote a row. The traceback still has it.
        raise RuntimeError(f"a delivery failed with {type(error).__name__}; the log has the rest") from error


def stage(tx: Transaction, batch_id: int, chunk: Chunk, columns: Columns, table: str = "staged") -> None:
    stage_events(tx, batch_id, chunk.events, chunk.keys, chunk.lines, table)
    _stage_bad(tx, batch_id, chunk.rejected, columns)


def stage_events(
    tx: Transaction,
    batch_id: int,
    events: pd.DataFrame,
    keys: pd.Series,
    lines: np.ndarray,
    table: str = "staged",
) -> None:
    if len(events):
        owner = {"process_id": tx.state.id, "batch_id": batch_id}
        rows = events[ROLES].rename(columns={"case": "case_id"}).reset_index(drop=True)
        copy_in(tx, table, rows.assign(key=keys.array, line=lines, attributes=_attributes(events), **owner))


def reject(tx: Transaction, batch_id: int, rejected: pd.DataFrame, columns: Columns) -> None:
    """Rows that were staged as good."""
    if len(rejected):
        _stage_bad(tx, batch_id, rejected, columns)
        tx.execute("DELETE FROM staged WHERE line IN (SELECT line FROM staged_bad)")


def _stage_bad(tx: Transaction, batch_id: int, rejected: pd.DataFrame, columns: Columns) -> None:
    if len(rejected):
        rows, owner = rejected["row"], {"process_id": tx.state.id, "batch_id": batch_id}
        bad = rejected[["key", "line", "reason", "fault"]].assign(
            content=list(map(json.dumps, rows)), case_id=_case_ids(rows, columns), **owner
        )
        copy_in(tx, "staged_bad", bad)


def has_news(tx: Transaction, lines: Sequence[int]) -> bool:
    """Whether a row on these lines, or with none given any row, has not been accepted before as it is.

    That nothing at all was delivered is news too.
    """
    chosen = "(%(all)s OR line = ANY(%(lines)s::bigint[]))"
    return tx.value(
        f"""SELECT EXISTS (
            SELECT FROM staged s WHERE {chosen} AND NOT EXISTS (
                SELECT FROM events WHERE process_id = %(process)s AND case_id = s.case_id
                  AND (activity, time) = (s.activity, s.time) AND attributes @> s.attributes OFFSET 0
            ) AND NOT EXISTS (
                SELECT FROM audit_changes WHERE process_id = %(process)s AND key = s.key OFFSET 0)
        ) OR EXISTS (SELECT FROM {UNACCEPTED} AND {chosen}) OR %(all)s AND NOT EXISTS (SELECT FROM staged)""",
        all=not lines,
        lines=array_of(list(map(str, lines))),
    )


def stage_as_before(tx: Transaction, rows: pd.DataFrame) -> None:
    copy_in(tx, "as_before", rows.rename(columns={"case": "case_id"}))


def _case_ids(rows: pd.Series, columns: Columns) -> list[str | None]:
    headings = [name for name in set().union(*rows) if columns.in_frame(name) == "case"]
    return stored_ids([next((row[name] for name in headings if name in row), "") for row in rows], columns)


def _attributes(events: pd.DataFrame) -> pd.Series | str:
    """Per row, a JSON object."""
    # jsonb keeps its keys by length, then by spelling. In that order, PostgreSQL has nothing to sort.
    names = sorted(events.columns.drop(ROLES), key=lambda name: (len(name.encode()), name))
    members = [_members(name, events[name]) for name in names]
    if not members:
        return "{}"
    return pc.binary_join_element_wise("{", pc.binary_join_element_wise(*members, ","), "}", "").to_pandas()


def _members(name: str, column: pd.Series) -> pa.Array:
    """Per row, `"name":"value"`. Each distinct value is spelt once."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    texts = pa.chunked_array(pa.array(distinct)).combine_chunks().cast(pa.string())
    escaped = rewrite(texts, r'["\\\x00-\x1f]', each(lambda text: json.dumps(text)[1:-1]))
    values = pc.binary_join_element_wise('"', escaped, '"', "").fill_null("null")
    return pc.binary_join_element_wise(json.dumps(name), values, ":").take(codes)


def stage_held(tx: Transaction, batch_id: int) -> None:
    tx.execute(
        """WITH released AS (DELETE FROM held_events WHERE batch_id = %(batch)s RETURNING *)
        INSERT INTO staged SELECT * FROM released""",
        batch=batch_id,
    )


def reject_clashing_ids(tx: Transaction, columns: Columns) -> int:
    """Of a case's staged rows that share an id, keeps the last. Those that differ from it are bad."""
    return tx.execute(
        f"""WITH last AS (
            SELECT DISTINCT ON (key, case_id) * FROM staged
            WHERE key IN (SELECT key FROM staged GROUP BY key HAVING count(*) > 1)
            ORDER BY key, case_id, arrival DESC
        ), earlier AS (
            DELETE FROM staged USING last
            WHERE (staged.key, staged.case_id) = (last.key, last.case_id) AND staged.arrival < last.arrival
            RETURNING staged.*, last.line AS kept,
                {CONTENT.format("staged")} <> {CONTENT.format("last")} AS differs
        )
        INSERT INTO staged_bad
        SELECT process_id, batch_id, md5(key || {CONTENT.format("earlier")}::text), line,
            'line ' || kept || ' has the same id and other values, and was kept',
            jsonb_build_object(%(case)s, case_id, %(activity)s, activity, %(time)s, time) || attributes,
            case_id, 'a later line has the same id and other values'
        FROM earlier WHERE differs""",
        **columns.roles,
    )


def quarantine_staged(tx: Transaction) -> int:
    """The number of bad rows that were not in quarantine already."""
    return tx.execute(
        """DELETE FROM staged_bad s WHERE EXISTS (
            SELECT FROM settled_rows WHERE (process_id, key) = (s.process_id, s.key) OFFSET 0);
        INSERT INTO quarantine
        SELECT process_id, batch_id, key, line, reason, content, case_id FROM staged_bad
        ON CONFLICT DO NOTHING"""
    )


def count_unaccepted(tx: Transaction) -> int:
    return tx.value(f"SELECT count(*) FROM {UNACCEPTED}")


def held_batches_within_staged(tx: Transaction, name: str) -> list[int]:
    """Held batches of this name whose good rows have all come again: the file has been corrected."""
    return tx.column(
        """SELECT batch_id FROM held_events LEFT JOIN (SELECT key, true AS came FROM staged) s USING (key)
        WHERE batch_id = ANY(ARRAY(
            SELECT id FROM batches WHERE process_id = %(process)s AND status = 'held' AND file = %(name)s))
        GROUP BY batch_id HAVING count(came) = count(*)""",
        name=name,
    )


def commonest_fault(tx: Transaction) -> str:
    return tx.value(
        """SELECT 'line ' || min(line) || ': ' || fault FROM staged_bad
        GROUP BY fault ORDER BY count(*) DESC, min(line) LIMIT 1"""
    )


def hold_staged(tx: Transaction) -> None:
    tx.execute("INSERT INTO held_events SELECT * FROM staged")


def correct_from_staged(tx: Transaction, as_of: datetime) -> int:
    """Gives stored events the values of the rows that match them, and keeps the old values aside.

    A column that the delivery lacks keeps its value.
    """
    return tx.value(
        f"""WITH used AS (DELETE FROM matches RETURNING *), matched AS MATERIALIZED (
            SELECT e.old, e.place, s.key, s.case_id, s.activity, s.time, s.batch_id, s.line,
                (e.old).attributes || s.attributes AS attributes
            FROM used JOIN staged s ON s.key = staged_key, LATERAL (
                SELECT events AS old, ctid AS place FROM events
                WHERE process_id = %(process)s AND key = stored_key OFFSET 0) e
        ), changed AS MATERIALIZED (
            SELECT * FROM matched m WHERE {CONTENT.format("(old)")} <> {CONTENT.format("m")}
        ), kept AS (INSERT INTO replaced_events SELECT (old).*, %(as_of)s FROM changed
        ), marked AS (
            INSERT INTO stale_cases
            SELECT %(process)s, (old).case_id, %(as_of)s, (old).time FROM changed UNION
            SELECT %(process)s, case_id, greatest(time, %(as_of)s), time FROM changed
        ), corrected AS (
            UPDATE events e SET (key, case_id, activity, time, attributes, batch_id, line) =
                (c.key, c.case_id, c.activity, c.time, c.attributes, c.batch_id, c.line)
            FROM changed c WHERE e.ctid = c.place
        ), renamed AS (
            UPDATE events e SET key = m.key FROM matched m
            WHERE e.ctid = m.place AND m.key <> (m.old).key
              AND {CONTENT.format("(old)")} = {CONTENT.format("m")}
        )
        SELECT count(*) FROM changed""",
        as_of=as_of,
    )


def store_staged(tx: Transaction, as_of: datetime, may_be_known: bool) -> int:
    """Stores the staged events that are new, and marks their cases for the next update."""
    # Looking for a conflict costs a search of the index for each row, and a first load can have none.
    unless_known = "ON CONFLICT DO NOTHING" if may_be_known else ""
    return tx.value(
        f"""WITH new AS (
            INSERT INTO events SELECT * FROM staged {unless_known} RETURNING case_id, time
        ), marked AS (
            INSERT INTO stale_cases SELECT %(process)s, case_id, greatest(time, %(as_of)s), min(time), true
            FROM new GROUP BY 2, 3
        )
        SELECT count(*) FROM new""",
        as_of=as_of,
    )
