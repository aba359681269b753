"""Erasing a case from every table, and remembering it by a salted hash."""

import re

from caseward.store import quarantine
from caseward.store.connection import Transaction

DIGEST = "sha256(convert_to(salt || {}, 'UTF8'))"
SELECTIONS = ("chosen", "held_out", "unseen", "stand_ins")


def keep_out(tx: Transaction, case_id: str) -> None:
    digest = DIGEST.format("%(case)s")
    tx.execute(
        f"""INSERT INTO forgotten (process_id) VALUES (%(process)s) ON CONFLICT DO NOTHING;
        UPDATE forgotten SET digests = digests || {digest}
        WHERE process_id = %(process)s AND {digest} <> ALL(digests)""",
        case=case_id,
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
        "SELECT case_id FROM cases WHERE process_id = %(process)s AND starts_with(case_id, %(start)s)",
        start=f"{case_id} (earlier ",
    )


def erase(tx: Transaction, case_id: str) -> dict[str, int]:
    """Returns how many rows it deleted or changed in each table."""
    counted = tx.value(
        "SELECT events FROM cases WHERE process_id = %(process)s AND case_id = %(case)s", case=case_id
    )
    if counted:
        tx.state.events, tx.state.cases = tx.state.events - counted, tx.state.cases - 1
    erased = {"quarantine": quarantine.settle(tx, _broken_rows_that_name(tx, case_id))}
    for table, columns in _tables(tx).items():
        count = erased.get(table, 0)
        if "case_id" in columns:
            sql = f"DELETE FROM {table} WHERE case_id = %(case)s AND {_owned(table, columns)}"
            count += tx.execute(sql, case=case_id)
        for name in ("cases", "case_ids"):
            if columns.get(name) == "text[]":
                count += tx.execute(
                    f"""UPDATE {table} SET {name} = array_remove({name}, %(case)s)
                    WHERE %(case)s = ANY({name}) AND {_owned(table, columns)}""",
                    case=case_id,
                )
        erased[table] = count
    _erase_from_selections(tx, case_id)
    return {table: count for table, count in erased.items() if count}


def _tables(tx: Transaction) -> dict[str, dict[str, str]]:
    """From the catalogue, so that a table that is added later cannot be missed."""
    rows = tx.rows(
        """SELECT quote_ident(relname) AS name, jsonb_object_agg(attname, atttypid::regtype::text) AS columns
        FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
        WHERE relnamespace = 'caseward'::regnamespace AND relkind = 'r' AND attnum > 0 AND NOT attisdropped
        GROUP BY relname ORDER BY relname"""
    )
    return {row["name"]: row["columns"] for row in rows}


def _owned(table: str, columns: dict[str, str]) -> str:
    """Another process may have a case of the same id. A `scoring_id` leads to `scorings`, and so on."""
    if "process_id" in columns:
        return "process_id = %(process)s"
    parents = [name for name in columns if name.endswith("_id") and name != "case_id"]
    assert parents, f"{table} has a case but nothing that names its process"
    return f"{parents[0]} = ANY(ARRAY(SELECT id FROM {parents[0][:-3]}s WHERE process_id = %(process)s))"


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
        WHERE process_id = %(process)s AND selection <> '{{}}'""",
        case=case_id,
    )
