"""Which stored event a staged row is, when there is no id and its values have changed.

A moment is a case, an activity and a time. A staged row that the store lacks can only be a stored event
of the same moment that the delivery lacks. Both are called loose. They may also be two events that look
alike, with a cut between them, so a pair needs evidence; docs/sources.md gives the rule.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from caseward.store.connection import Row, Transaction

MOMENT = "case_id, activity, time"
REPEATED_SHARE = 0.9


def match_by_id(tx: Transaction) -> None:
    tx.execute("INSERT INTO matches SELECT key, key FROM staged")


def match_by_content(tx: Transaction, same_by: Sequence[str] | None, new_id: str | None = None) -> None:
    """Fills `matches`. `same_by` names attributes that tell a moment's rows apart, if the source knows.

    `new_id` is the attribute that gives the staged keys, if some stored keys are older than that setting.
    """
    with _hash_joins(tx):
        if not _find_loose(tx):
            return
        if new_id:
            _pair_by_new_id(tx, new_id)
        _pair(tx, ignoring=_unshared_columns(tx))
        if same_by is not None:
            _pair(tx, by=same_by)
        elif _repeats_the_store(tx):
            _pair_repeated(tx)
        else:
            _drop_earlier_values(tx)


def find_doubled(tx: Transaction) -> Row | None:
    """The staged rows that look new, and are stored events when read with those events' settings."""
    with _hash_joins(tx):
        return tx.row(
            """WITH moved AS MATERIALIZED (
                SELECT b.*, s.key, s.case_id AS new_case, s.activity AS new_activity, s.time AS new_time
                FROM as_before b JOIN staged s USING (line)
                WHERE (b.case_id, b.activity, b.time) <> (s.case_id, s.activity, s.time)
            ), near AS MATERIALIZED (
                SELECT e.* FROM (SELECT case_id FROM moved UNION SELECT new_case FROM moved) wanted, LATERAL (
                    SELECT key, case_id, activity, time, batch_id FROM events
                    WHERE process_id = %(process)s AND case_id = wanted.case_id OFFSET 0) e
            ), alike AS MATERIALIZED (
                SELECT id AS batch_id, min(id) OVER (PARTITION BY columns, day_first) AS like_batch
                FROM batches WHERE process_id = %(process)s AND stored + corrected > 0
            )
            SELECT cause, count(*) AS rows, min(line) AS line FROM moved m
            WHERE (case_id, activity, time, like_batch) IN (
                SELECT case_id, activity, time, like_batch FROM near JOIN alike USING (batch_id))
              AND NOT EXISTS (SELECT FROM near WHERE key = m.key)
              AND NOT EXISTS (
                SELECT FROM near WHERE (case_id, activity, time) = (new_case, new_activity, new_time))
            GROUP BY cause ORDER BY 2 DESC, 3 LIMIT 1"""
        )


@contextmanager
def _hash_joins(tx: Transaction) -> Iterator[None]:
    """The planner cannot estimate these joins, and a wrong guess would make them quadratic."""
    tx.execute("SET LOCAL enable_nestloop = off")
    yield
    tx.execute("SET LOCAL enable_nestloop TO DEFAULT")


def _find_loose(tx: Transaction) -> bool:
    # OFFSET 0 keeps the lookup per case, so that the cost follows the delivery and not the table.
    if not tx.execute(
        f"""CREATE TEMP TABLE known ON COMMIT DROP AS
        SELECT e.* FROM (SELECT DISTINCT case_id FROM staged) wanted, LATERAL (
            SELECT key, {MOMENT} FROM events
            WHERE process_id = %(process)s AND case_id = wanted.case_id OFFSET 0
        ) e WHERE time BETWEEN (SELECT min(time) FROM staged) AND (SELECT max(time) FROM staged)"""
    ):
        return False
    return bool(
        tx.execute(
            f"""ANALYZE known; ANALYZE staged (key, {MOMENT});
            CREATE TEMP TABLE loose ON COMMIT DROP AS
            WITH old AS MATERIALIZED (
                SELECT * FROM known k WHERE NOT EXISTS (SELECT FROM staged WHERE key = k.key)
            ), new AS MATERIALIZED (
                SELECT * FROM staged s WHERE NOT EXISTS (SELECT FROM known WHERE key = s.key)
                    AND ({MOMENT}) IN (SELECT {MOMENT} FROM old)
            )
            SELECT true AS is_new, key, {MOMENT}, arrival, attributes FROM new UNION ALL
            SELECT false, key, {MOMENT}, arrival, attributes
            FROM (SELECT * FROM old WHERE ({MOMENT}) IN (SELECT {MOMENT} FROM new)) twin, LATERAL (
                SELECT arrival, attributes FROM events
                WHERE process_id = %(process)s AND key = twin.key OFFSET 0
            ) e"""
        )
    )


def _pair(
    tx: Transaction, ignoring: Sequence[str] = (), by: Sequence[str] | None = None, where: str = "true"
) -> None:
    """Pairs, in their order, the loose rows of a moment that agree `by` some attributes, or on all others."""
    likeness = "attributes - %(ignoring)s::text[]"
    if by is not None:
        likeness = "ARRAY(SELECT attributes ->> name FROM unnest(%(by)s::text[]) name)"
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
    return ties > 1 and events >= REPEATED_SHARE * tx.value("SELECT count(*) FROM known")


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
    """A row as it was before a correction, delivered again by itself, is a duplicate."""
    tx.execute(
        """DELETE FROM staged WHERE key IN (SELECT l.key FROM loose l, LATERAL (
            SELECT FROM replaced_events WHERE process_id = %(process)s AND key = l.key LIMIT 1) earlier
            WHERE is_new)"""
    )
