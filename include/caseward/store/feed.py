"""The daily profile, and the breaks that were found in it."""

from collections.abc import Sequence
from dataclasses import fields

import pandas as pd
import pyarrow as pa

from caseward.feed.breaks import Break
from caseward.feed.profile import SUMS
from caseward.store.connection import Transaction
from caseward.store.frames import TEXT, copy_in, copy_out
from caseward.store.statements import insert

COLUMNS = [each.name for each in fields(Break) if each.name != "id"]


def replace_profile(tx: Transaction, first_day: int, profile: pd.DataFrame) -> None:
    tx.execute("DELETE FROM profiles WHERE process_id = %(process)s AND day >= %(day)s", day=first_day)
    copy_in(tx, "profiles", profile.assign(process_id=tx.state.id))


def read_profile(tx: Transaction, first_day: int) -> pd.DataFrame:
    return copy_out(
        tx,
        f"""SELECT day, activity, attribute, {", ".join(SUMS)} FROM profiles
        WHERE process_id = %(process)s AND day >= %(day)s""",
        {"day": pa.int64(), "activity": TEXT, "attribute": TEXT} | dict.fromkeys(SUMS, pa.float64()),
        day=first_day,
    )


def list_breaks(tx: Transaction) -> list[Break]:
    """The latest first."""
    sql = (
        f"SELECT id, {', '.join(COLUMNS)} FROM breaks WHERE process_id = %(process)s ORDER BY since DESC, id"
    )
    return [Break(**row) for row in tx.rows(sql)]


def save_break(tx: Transaction, found: Break) -> None:
    if found.id is None:
        found.id = tx.value(f"{insert('breaks', COLUMNS)} RETURNING id", **vars(found))
    else:
        changes = ", ".join(f"{name} = %({name})s" for name in COLUMNS)
        tx.execute(f"UPDATE breaks SET {changes} WHERE id = %(id)s", **vars(found))


def delete_breaks(tx: Transaction, gone: Sequence[Break]) -> None:
    for each in gone:
        tx.execute("DELETE FROM breaks WHERE id = %(id)s", id=each.id)
