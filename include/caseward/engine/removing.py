"""Renaming a process, and removing a process or a target with its data."""

from caseward.db.connection import Store, Transaction
from caseward.db.tables import OF_TARGETS
from caseward.errors import UserError
from caseward.events.erasure import all_tables, owned
from caseward.events.store import batches, received
from caseward.process.process import checked_name
from caseward.process.settings import nearest

# Those that others refer to come last.
LAST = ("responses", "identifications", "incidents", "retrainings", "scorings", "targets")


def rename_process(store: Store, old: str, new: str) -> None:
    try:
        checked_name(new)
    except ValueError as error:
        raise UserError(f"'{new}': {error}") from None
    with store.changing(new) as tx:
        if tx.state.clock or batches.any_stored(tx):
            raise UserError(
                f"the store already has a process called {new}; choose another name, or remove it"
            )
        # If the file was edited first, the service has been acknowledging events under the new name.
        received.hand_over(tx, old)
        _remove(tx)
        if not tx.execute("UPDATE processes SET name = %(new)s WHERE name = %(old)s", old=old, new=new):
            raise _unknown(tx, old)


def remove_process(store: Store, name: str, target: str | None) -> None:
    with store.reading(name) as tx:
        if tx.state.id is None:
            raise _unknown(tx, name)
    with store.changing(name, target) as tx:
        if target and tx.target.id is None:
            hint = nearest(target, [each.name for each in tx.targets])
            raise UserError(f"the store has no target '{target}' of {name}; {hint}")
        if target and not any(each.clock == tx.state.clock for each in tx.targets if each.name != target):
            raise UserError(
                f"{target} is the only target of {name}; run it with another first, or remove it whole"
            )
        _remove(tx)


def _remove(tx: Transaction) -> None:
    tables = all_tables(tx)
    for table in [*(name for name in tables if name not in LAST), *LAST]:
        rows = owned(tables[table]) or "false"
        if tx.target_name:
            own = "id" if table == "targets" else "target_id" if "target_id" in tables[table] else None
            rows = f"{own} = %(target)s" if own else rows.replace(OF_TARGETS, "target_id = %(target)s")
        if not tx.target_name or "%(target)s" in rows:
            tx.execute(f"DELETE FROM {table} WHERE {rows}")
    if tx.target_name:
        tx.execute("UPDATE incidents SET follows = NULL WHERE follows NOT IN (SELECT id FROM incidents)")
    else:
        tx.execute("DELETE FROM processes WHERE id = %(process)s")


def _unknown(tx: Transaction, name: str) -> UserError:
    known = tx.column("SELECT name FROM processes")
    return UserError(f"the store has no process '{name}'; {nearest(name, known) if known else 'it is empty'}")
