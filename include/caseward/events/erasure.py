"""Erasing a case from every table, and remembering it by a salted hash."""

import re
from collections import Counter
from collections.abc import Collection

from caseward.cases.history import EARLIER_CASE
from caseward.cases.store import CASES
from caseward.db.connection import Store, Transaction
from caseward.db.tables import OF_TARGETS
from caseward.errors import UserError
from caseward.events.store import quarantine
from caseward.log.values import stored_ids
from caseward.process import Process

DIGEST = "sha256(convert_to(salt || {}, 'UTF8'))"
SELECTIONS = ("chosen", "held_out", "unseen", "stand_ins", "young")


def keep_out(tx: Transaction, case_id: str) -> None:
    digest = DIGEST.format("%(case)s")
    tx.execute(
        f"""INSERT INTO forgotten (process_id) VALUES (%(process)s) ON CONFLICT DO NOTHING;
        UPDATE forgotten SET digests = digests || {digest}
        WHERE process_id = %(process)s AND {digest} <> ALL(digests)""",
        case=case_id,
    )


def forgotten_among(tx: Transaction, case_ids: list[str]) -> list[str]:
    return tx.column(
        f"""SELECT case_id FROM forgotten, unnest(%(cases)s::text[]) case_id
        WHERE process_id = %(process)s AND {DIGEST.format("case_id")} = ANY(digests)""",
        cases=case_ids,
    )


def drop_forgotten_from_staged(tx: Transaction) -> int:
    if not tx.row("SELECT 1 FROM forgotten WHERE process_id = %(process)s"):
        return 0
    digest = DIGEST.format("case_id").replace(
        "salt", "(SELECT salt FROM forgotten WHERE process_id = %(process)s)"
    )
    return sum(
        tx.execute(
            f"""DELETE FROM {table}
            WHERE {digest} IN (SELECT unnest(digests) FROM forgotten WHERE process_id = %(process)s)"""
        )
        for table in ("staged", "staged_bad")
    )


def earlier_cases(tx: Transaction, case_id: str) -> list[str]:
    """Those that had the same id, and share its events' rows."""
    return tx.column(
        f"SELECT DISTINCT case_id FROM cases WHERE {OF_TARGETS} AND starts_with(case_id, %(start)s)",
        start=f"{case_id} (earlier ",
    )


def erase(tx: Transaction, case_id: str) -> dict[str, int]:
    """Returns how many rows it deleted or changed in each table."""
    for target in tx.targets:
        if counted := tx.on(target.name).read(CASES, "events", case_id=case_id)["events"].sum():
            target.events, target.cases = target.events - int(counted), target.cases - 1
    erased = {"quarantine": quarantine.settle(tx, _broken_rows_that_name(tx, case_id))}
    for table, columns in all_tables(tx).items():
        count = erased.get(table, 0)
        if "case_id" in columns:
            sql = f"DELETE FROM {table} WHERE case_id = %(case)s AND {owned(columns)}"
            count += tx.execute(sql, case=case_id)
        for name in ("cases", "case_ids"):
            if columns.get(name) == "text[]":
                count += tx.execute(
                    f"""UPDATE {table} SET {name} = array_remove({name}, %(case)s)
                    WHERE %(case)s = ANY({name}) AND {owned(columns)}""",
                    case=case_id,
                )
        erased[table] = count
    _erase_from_selections(tx, case_id)
    return {table: count for table, count in erased.items() if count}


def all_tables(tx: Transaction) -> dict[str, dict[str, str]]:
    """From the catalogue, so that a table that is added later cannot be missed."""
    rows = tx.rows(
        """SELECT quote_ident(relname) AS name, jsonb_object_agg(attname, atttypid::regtype::text) AS columns
        FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
        WHERE relnamespace = 'caseward'::regnamespace AND relkind = 'r' AND attnum > 0 AND NOT attisdropped
        GROUP BY relname ORDER BY relname"""
    )
    return {row["name"]: row["columns"] for row in rows}


def owned(columns: Collection[str]) -> str | None:
    """The process's rows of a table with these columns, as SQL."""
    if "scoring_id" in columns and "target_id" not in columns:
        return f"scoring_id = ANY(ARRAY(SELECT id FROM scorings WHERE {OF_TARGETS}))"
    return (
        "process_id = %(process)s"
        if "process_id" in columns
        else OF_TARGETS
        if "target_id" in columns
        else None
    )


def _broken_rows_that_name(tx: Transaction, case_id: str) -> list[str]:
    """In a row whose fields have shifted, the id may stand in any of them."""
    return tx.column(
        """SELECT key FROM quarantine
        WHERE process_id = %(process)s AND (case_id IS NULL OR reason LIKE 'it has %% fields where %%')
          AND EXISTS (SELECT FROM json_each_text(content) WHERE value ~ %(field)s)""",
        field=rf'(^|[,;|\t"]|": *)\s*{re.escape(case_id)}\s*($|[,;|\t"}}])',
    )


def _erase_from_selections(tx: Transaction, case_id: str) -> None:
    lists = ", ".join(
        f"'{name}', coalesce(selection -> '{name}', '[]') - %(case)s::text" for name in SELECTIONS
    )
    tx.execute(
        f"""UPDATE retrainings SET selection = selection || jsonb_build_object({lists})
        WHERE {OF_TARGETS} AND selection <> '{{}}'""",
        case=case_id,
    )


def _erase_latecomers(tx: Transaction, case_id: str) -> Counter[str]:
    """What requests have written meanwhile. Migration 0012's trigger keeps out what they write afterwards.

    Requests wait from here to the commit, so this comes last.
    """
    tx.execute("SELECT pg_advisory_xact_lock(hashtext('caseward forget'))")
    erased: Counter[str] = Counter()
    for table, owner in (("received_events", "process_id"), ("served_predictions", "target_id")):
        sql = f"DELETE FROM {table} WHERE case_id = %(case)s AND {owned([owner])}"
        erased[table] = tx.execute(sql, case=case_id)
    return erased


def forget(store: Store, process: Process, case: str) -> dict[str, int]:
    """Returns the number of rows that it erased from each table."""
    [case_id] = stored_ids([case], process.columns)
    if case_id is None:
        raise UserError(f"'{case}' is not a case id; give one as the log writes it")
    with store.changing(process.name) as tx:
        case_id = EARLIER_CASE.sub("", case_id)
        keep_out(tx, case_id)
        erased: Counter[str] = Counter()
        for namesake in (case_id, *earlier_cases(tx, case_id)):
            erased.update(erase(tx, namesake))
        tx.save_state()
        return dict(erased + _erase_latecomers(tx, case_id))
