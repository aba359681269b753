"""Stored events, read back as the event frame."""

from collections.abc import Iterable, Sequence
from datetime import datetime

import pandas as pd

from caseward.store.connection import Transaction
from caseward.store.frames import TEXT, TIME, copy_out, text_array


def read_events(
    tx: Transaction, case_ids: Sequence[str], attributes: Iterable[str], as_of: datetime
) -> pd.DataFrame:
    """These cases' events up to a time, in the order in which they arrived."""
    types = {"case": TEXT, "activity": TEXT, "time": TIME}
    wanted = sorted(set(attributes) - set(types))
    names = {f"attribute_{number}": name for number, name in enumerate(wanted)}
    values = "".join(f", attributes ->> %({parameter})s" for parameter in names)
    # OFFSET 0 keeps the lookup per case, so that the cost follows the cases and not the table.
    return copy_out(
        tx,
        f"""SELECT e.case_id, activity, time {values}
        FROM unnest(%(cases)s::text[]) AS wanted (case_id), LATERAL (
            SELECT * FROM events WHERE process_id = %(process)s AND case_id = wanted.case_id OFFSET 0
        ) e
        WHERE time <= %(as_of)s ORDER BY arrival""",
        types | dict.fromkeys(wanted, TEXT),
        cases=text_array(case_ids),
        as_of=as_of,
        **names,
    )
