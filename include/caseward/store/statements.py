"""SQL for writing one row of a process, whose values are parameters named after its columns."""

from collections.abc import Sequence


def insert(table: str, columns: Sequence[str]) -> str:
    values = ", ".join(f"%({name})s" for name in columns)
    return f"INSERT INTO {table} (process_id, {', '.join(columns)}) VALUES (%(process)s, {values})"


def upsert(table: str, columns: Sequence[str], key: str) -> str:
    changes = ", ".join(f"{name} = excluded.{name}" for name in columns)
    return f"{insert(table, columns)} ON CONFLICT ({key}) DO UPDATE SET {changes}"
