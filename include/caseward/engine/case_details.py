"""Who can act on each open case, and where: the columns that `case_details` names, at their latest values.

Those and the columns of `features` are also kept as attributes, by which the pages filter and search.
"""

from urllib.parse import quote

import numpy as np
import pandas as pd
from pydantic_core import to_json

from caseward.alerts import outbox
from caseward.alerts.alert import Alert
from caseward.cases.history import History
from caseward.cases.store import case_ids_where
from caseward.db.connection import Transaction
from caseward.db.frames import TEXT
from caseward.db.tables import Frames
from caseward.models.histories import in_pages, indexes_of
from caseward.process import Process
from caseward.process.case_details import PLACEHOLDER
from caseward.targets.along_cases import latest_row

DETAILS = Frames(
    "case_details",
    dict.fromkeys(["case_id", "team", "owner", "priority", "link", "attributes"], TEXT),
    "process",
)
LONGEST_VALUE, ENOUGH_CASES = 200, 20


def update_details(tx: Transaction, process: Process) -> None:
    if tx.is_backtest:
        return
    tx.delete(DETAILS)
    settings, in_frame = process.case_details, process.columns.in_frame
    shown = dict.fromkeys(filter(None, (settings.team, settings.owner, settings.priority)))
    for target in process.each_target():
        shown |= dict.fromkeys([*target.features.case, *target.features.event])
    if not (settings.columns or shown):
        return
    open_ids = sorted(case_ids_where(tx.on(process.target), completed_at=None))
    named = {name: "case" if name == "case" else in_frame(name) for name in (*settings.columns, *shown)}
    unseen = set(settings.columns)
    roles = {"team": settings.team, "owner": settings.owner, "priority": settings.priority}
    for page, history in in_pages(tx, process, open_ids, set(named.values())):
        cases = indexes_of(history, page)
        latest = {name: _latest(history, column, cases) for name, column in named.items()}
        unseen -= {name for name, values in latest.items() if any(values)}
        rows = [dict(zip(latest, values, strict=True)) for values in zip(*latest.values(), strict=True)]
        details = {
            key: [row.get(name, "")[:LONGEST_VALUE] or None for row in rows]
            for key, name in roles.items()
            if name
        }
        details["case_id"] = history.case_ids[cases].tolist()
        details["link"] = [_link(settings.link, row) for row in rows]
        details["attributes"] = [
            to_json({name: row[name][:LONGEST_VALUE] for name in shown if row[name]}).decode() for row in rows
        ]
        tx.append(DETAILS, pd.DataFrame(details, dtype="str"))
    for name in unseen if len(open_ids) >= ENOUGH_CASES else ():
        title = f"case_details: no open case has a value in '{name}'; check its spelling"
        outbox.raise_alert(tx, Alert(f"case_details {name}", tx.clock, "settings", "warning", title))


def _latest(history: History, column: str, cases: np.ndarray) -> list[str]:
    """Each case's last value, or an empty text."""
    codes, values = history.codes(column)
    rows = latest_row(history, codes >= 0)[history.last_row[cases]]
    return np.append(values.astype("str").to_numpy(object), "")[np.append(codes, -1)[rows]].tolist()


def _link(template: str | None, values: dict[str, str]) -> str | None:
    if not template or not all(values[name] for name in PLACEHOLDER.findall(template)):
        return None
    return PLACEHOLDER.sub(lambda found: quote(values[found[1]], safe=""), template)
