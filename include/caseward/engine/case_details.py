"""Who can act on each open case, and where: the columns that `case_details` names, at their latest values.

Those and the columns of `features` are also kept as attributes, by which the pages filter and search.
"""

import json
from urllib.parse import quote

import pandas as pd
import pyarrow as pa

from caseward.alerts import outbox
from caseward.alerts.alert import Alert
from caseward.cases.store import case_ids_where
from caseward.db.connection import Transaction
from caseward.db.frames import TEXT
from caseward.db.tables import Frames
from caseward.models.histories import in_pages
from caseward.process import Process
from caseward.process.case_details import PLACEHOLDER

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
    for page, history in in_pages(tx, process, open_ids, set(named.values())):
        events = history.events[history.events["case"].isin(page)]
        latest = pd.DataFrame({name: events.get(column) for name, column in named.items()}, events.index)
        cases = latest.astype("str").groupby(events["case"]).last()
        unseen -= set(cases.dropna(axis="columns", how="all"))
        rows = [
            {
                key: row.get(getattr(settings, key), "")[:LONGEST_VALUE] or None
                for key in ("team", "owner", "priority")
            }
            | {"case_id": case, "link": _link(settings.link, row)}
            | {"attributes": json.dumps({name: row[name][:LONGEST_VALUE] for name in shown if row[name]})}
            for case, row in zip(cases.index, cases.fillna("").to_dict("records"), strict=True)
        ]
        tx.append(DETAILS, pa.Table.from_pylist(rows, pa.schema(DETAILS.types)).to_pandas())
    for name in unseen if len(open_ids) >= ENOUGH_CASES else ():
        title = f"case_details: no open case has a value in '{name}'; check its spelling"
        outbox.raise_alert(tx, Alert(f"case_details {name}", tx.clock, "settings", "warning", title))


def _link(template: str | None, values: dict[str, str]) -> str | None:
    if not template or not all(values[name] for name in PLACEHOLDER.findall(template)):
        return None
    return PLACEHOLDER.sub(lambda found: quote(values[found[1]], safe=""), template)
