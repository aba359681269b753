"""Which stored event a staged row is, when there is no id and its values have changed.

A moment is a case, an activity and a time. A staged row that the store lacks can only be a stored event
that the delivery lacks. If both have the same moment, they are called loose. They may also be two events
that look alike, with a cut between them, so a pair needs evidence; docs/sources.md gives the rule.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pandas as pd
import pyarrow as pa

from caseward.db.connection import Transaction
from caseward.db.frames import TEXT, TIME, copy_out
from caseward.db.tables import array_of
from caseward.log.corrections import Extent, find_corrections

MOMENT = "case_id, activity, time"
REPEATED_SHARE = 0.9
VALUES_OF = "ARRAY(SELECT attributes ->> name FROM unnest(%(by)s::text[]) name)"


def match_by_content(
    tx: Transaction,
    same_by: Sequence[str] | None,
    new_id: str | None = None,
    ignoring: Sequence[str] = (),
    is_export: bool = True,
) -> None:
    """Fills `matches`. `same_by` names attributes that tell a moment's rows apart, if the source knows.

    `new_id` is the attribute that gives the staged keys, if some stored keys are older than that setting.
    Only an export shows, by lacking an event, that its time or activity has been corrected.
    """
    with hash_joins(tx):
        if not _find_known(tx):
            return
        if is_export and not new_id:
            _pair_across_moments(tx, same_by or ())
        if _find_loose(tx):
            if new_id:
                _pair_by_new_id(tx, new_id)
            _pair(tx, ignoring=[*_unshared_columns(tx), *ignoring])
            if same_by is not None:
                _pair(tx, by=same_by)
            elif _repeats_the_store(tx):
                _pair_repeated(tx)
        if same_by is None:
            _drop_earlier_values(tx)


@contextmanager
def hash_joins(tx: Transaction) -> Iterator[None]:
    """The planner cannot estimate these joins, and a wrong guess would make them quadratic."""
    tx.execute("SET LOCAL enable_nestloop = off")
    yield
    tx.execute("SET LOCAL enable_nestloop TO DEFAULT")


def _find_known(tx: Transaction) -> bool:
    """Looks up the stored events of the delivery's cases. Returns whether there are any."""
    # OFFSET 0 keeps the lookup per case, so that the cost follows the delivery and not the table.
    found = tx.execute(
        f"""CREATE TEMP TABLE known ON COMMIT DROP AS
        SELECT e.*,
            time BETWEEN (SELECT min(time) FROM staged) AND (SELECT max(time) FROM staged) AS in_period
        FROM (SELECT DISTINCT case_id FROM staged) wanted, LATERAL (
            SELECT key, {MOMENT}, arrival, batch_id FROM events
            WHERE process_id = %(process)s AND case_id = wanted.case_id OFFSET 0) e"""
    )
    if found:
        tx.execute(f"ANALYZE known; ANALYZE staged (key, {MOMENT})")
    return bool(found)


def _pair_across_moments(tx: Transaction, same_by: Sequence[str]) -> None:
    """Pairs the events whose time or activity is corrected. From here on they count as repeated."""
    if not _find_lacking(tx):
        return
    events = """lacking l CROSS JOIN LATERAL (
        SELECT * FROM events WHERE process_id = %(process)s AND case_id = l.case_id OFFSET 0) e"""
    stored = _rows_of_lacking(tx, events, "staged", same_by)
    delivered = _rows_of_lacking(tx, "staged e JOIN lacking USING (case_id)", "known", same_by)
    pairs = find_corrections(stored, delivered, _extent(tx))
    if pairs.empty:
        return
    # What came in a batch that the delivery does not repeat may be another source's. And a bad row may be
    # the very event that seems to be lacking.
    tx.execute(
        f"""INSERT INTO matches SELECT * FROM unnest(%(stored)s::uuid[], %(staged)s::uuid[]);
        ANALYZE matches;
        WITH shares AS (
            SELECT batch_id, avg((stored_key IS NOT NULL OR came IS NOT NULL)::integer) AS repeated
            FROM known LEFT JOIN matches ON stored_key = key
            LEFT JOIN (SELECT DISTINCT {MOMENT}, true AS came FROM staged) s USING ({MOMENT})
            WHERE in_period GROUP BY ROLLUP (batch_id)
        ), unrepeated AS MATERIALIZED (SELECT batch_id FROM shares WHERE repeated < %(share)s)
        DELETE FROM matches USING known k WHERE stored_key = k.key AND (
            k.batch_id IN (SELECT batch_id FROM unrepeated) OR k.case_id IN (SELECT case_id FROM staged_bad)
            OR EXISTS (SELECT FROM unrepeated WHERE batch_id IS NULL));
        UPDATE known k SET (key, activity, time, in_period) = (s.key, s.activity, s.time, true)
        FROM matches JOIN staged s ON s.key = staged_key WHERE k.key = stored_key""",
        stored=array_of(pairs["key"].tolist()),
        staged=array_of(pairs["key_new"].tolist()),
        share=REPEATED_SHARE,
    )


def _find_lacking(tx: Transaction) -> bool:
    """Finds the cases that lack a stored event. Returns False if a window explains them all."""
    return bool(tx.row("SELECT 1 FROM known WHERE in_period LIMIT 1")) and tx.value(
        f"""CREATE TEMP TABLE lacking ON COMMIT DROP AS
        SELECT case_id, bool_or(in_period) AS in_period FROM (
            SELECT {MOMENT}, in_period FROM known EXCEPT ALL SELECT {MOMENT}, true FROM staged) missing
        GROUP BY case_id;
        SELECT bool_or(in_period) OR bool_and(delivered >= stored) FROM lacking
        JOIN (SELECT case_id, count(*) AS stored FROM known GROUP BY 1) k USING (case_id)
        JOIN (SELECT case_id, count(*) AS delivered FROM staged GROUP BY 1) s USING (case_id)"""
    )


def _rows_of_lacking(tx: Transaction, rows: str, other: str, same_by: Sequence[str]) -> pd.DataFrame:
    types = {"key": TEXT, "case": TEXT, "activity": TEXT, "time": TIME, "arrival": pa.int64()}
    return copy_out(
        tx,
        f"""SELECT key, e.case_id, activity, time, arrival, {VALUES_OF}::text, o.key IS NOT NULL
        FROM {rows} LEFT JOIN (SELECT key FROM {other}) o USING (key)""",
        types | {"tag": TEXT, "shared": pa.bool_()},
        by=list(same_by),
    )


def _extent(tx: Transaction) -> Extent:
    [row] = tx.rows(
        """SELECT min(time) AS first, max(time) AS last, ARRAY[
            (SELECT case_id FROM staged ORDER BY arrival LIMIT 1),
            (SELECT case_id FROM staged ORDER BY arrival DESC LIMIT 1)] AS outer_cases, EXISTS (
            SELECT FROM known k WHERE NOT EXISTS (SELECT FROM lacking WHERE case_id = k.case_id)
            GROUP BY case_id HAVING count(*) > 1) AS repeats_a_history
        FROM staged"""
    )
    return Extent(**row)


def _find_loose(tx: Transaction) -> bool:
    return bool(
        tx.execute(
            f"""CREATE TEMP TABLE loose ON COMMIT DROP AS
            WITH old AS MATERIALIZED (
                SELECT * FROM known k WHERE in_period AND NOT EXISTS (SELECT FROM staged WHERE key = k.key)
            ), new AS MATERIALIZED (
                SELECT * FROM staged s WHERE NOT EXISTS (SELECT FROM known WHERE key = s.key)
                    AND ({MOMENT}) IN (SELECT {MOMENT} FROM old)
            )
            SELECT true AS is_new, key, {MOMENT}, arrival, attributes FROM new UNION ALL
            SELECT false, key, {MOMENT}, arrival, attributes
            FROM (SELECT * FROM old WHERE ({MOMENT}) IN (SELECT {MOMENT} FROM new)) twin, LATERAL (
                SELECT attributes FROM events WHERE process_id = %(process)s AND key = twin.key OFFSET 0) e"""
        )
    )


def _pair(
    tx: Transaction, ignoring: Sequence[str] = (), by: Sequence[str] | None = None, where: str = "true"
) -> None:
    """Pairs, in their order, the loose rows of a moment that agree `by` some attributes, or on all others."""
    likeness = "attributes - %(ignoring)s::text[]"
    if by is not None:
        likeness = VALUES_OF
    tx.execute(
        f"""ANALYZE loose (key, is_new, {MOMENT});
        WITH ranked AS (
            SELECT *, row_number() OVER (PARTITION BY {MOMENT}, likeness, is_new ORDER BY arrival) AS rank
            FROM (SELECT is_new, key, {MOMENT}, arrival, md5(({likeness})::text) AS likeness
                  FROM loose WHERE {where}) alike
        ), paired AS (
            INSERT INTO matches SELECT keys[1], keys[2] FROM (
                SELECT array_agg(key ORDER BY is_new) AS keys FROM ranked
                GROUP BY {MOMENT}, likeness, rank HAVING count(*) = 2) pairs
            RETURNING *
        )
        DELETE FROM loose WHERE key IN (SELECT unnest(ARRAY[stored_key, staged_key]) FROM paired)""",
        ignoring=list(ignoring),
        by=list(by or ()),
    )


def _pair_by_new_id(tx: Transaction, name: str) -> None:
    """Leaves loose only the rows with an unknown id, and the events that have none."""
    tx.execute(
        """DELETE FROM loose l WHERE is_new AND EXISTS (
            SELECT FROM events WHERE process_id = %(process)s AND key = l.key OFFSET 0)"""
    )
    _pair(tx, by=[name])
    tx.execute("DELETE FROM loose WHERE NOT is_new AND attributes ->> %(name)s IS NOT NULL", name=name)


def _unshared_columns(tx: Transaction) -> list[str]:
    """Those that have appeared or vanished. An empty cell is stored as null, so its column counts."""
    return tx.column(
        """SELECT name FROM loose, jsonb_object_keys(attributes) name
        GROUP BY name HAVING count(*) < (SELECT count(*) FROM loose)"""
    )


def _count_repeated(tx: Transaction) -> tuple[int, int]:
    """The stored events for which the delivery has a row, and their distinct cases and times."""
    [row] = tx.rows(
        f"""SELECT coalesce(sum(events), 0)::bigint AS events, count(DISTINCT (case_id, time)) AS ties FROM (
            SELECT case_id, time, least(sum(is_new), sum(1 - is_new)) AS events
            FROM (SELECT {MOMENT}, 1 AS is_new FROM staged UNION ALL SELECT {MOMENT}, 0 FROM known) every
            GROUP BY {MOMENT}) per_moment WHERE events > 0"""
    )
    return row["events"], row["ties"]


def _repeats_the_store(tx: Transaction) -> bool:
    """Whether the delivery repeats what is stored of its cases and its period. A cut shares one tie."""
    events, ties = _count_repeated(tx)
    return ties > 1 and events >= REPEATED_SHARE * tx.value("SELECT count(*) FROM known WHERE in_period")


def _pair_repeated(tx: Transaction) -> None:
    repeated, _ = _count_repeated(tx)
    if not tx.row("SELECT 1 FROM events WHERE process_id = %(process)s OFFSET %(n)s LIMIT 1", n=repeated):
        return _pair(tx, by=())
    # A part of the history may have been cut at its ends. There, only what changed elsewhere may differ.
    inside = """time > (SELECT min(time) FROM staged) AND time < (SELECT max(time) FROM staged)
        AND (case_id, time) <> (SELECT case_id, time FROM staged ORDER BY arrival LIMIT 1)
        AND (case_id, time) <> (SELECT case_id, time FROM staged ORDER BY arrival DESC LIMIT 1)"""
    unshared = _unshared_columns(tx)
    _pair(tx, by=(), where=inside)
    changed = tx.column(
        """SELECT DISTINCT name FROM matches JOIN staged s ON s.key = staged_key, LATERAL (
            SELECT attributes FROM events WHERE process_id = %(process)s AND key = stored_key OFFSET 0
        ) e, jsonb_each(s.attributes) cell (name, value) WHERE e.attributes -> name <> value"""
    )
    return _pair(tx, ignoring=[*unshared, *changed])


def _drop_earlier_values(tx: Transaction) -> None:
    """A row as it was before a correction is a duplicate, unless it comes beside what replaced it."""
    tx.execute(
        """DELETE FROM staged WHERE key IN (
            SELECT s.key FROM staged s, LATERAL (
                SELECT arrival FROM replaced_events WHERE process_id = %(process)s AND key = s.key OFFSET 0
            ) earlier, known k
            WHERE k.arrival = earlier.arrival AND NOT EXISTS (SELECT FROM known WHERE key = s.key)
              AND NOT EXISTS (SELECT FROM matches WHERE stored_key = k.key)
              AND NOT EXISTS (SELECT FROM staged WHERE key = k.key)
              AND NOT EXISTS (SELECT FROM matches WHERE staged_key = s.key))"""
    )
