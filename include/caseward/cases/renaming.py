"""Giving activities and columns back the names that the process file knows them by."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from caseward.process import Process


def new_column_names(process: Process) -> dict[str, str]:
    """The old name by the new one, both as in the event frame."""
    in_frame = process.columns.in_frame
    return {in_frame(new): in_frame(old) for new, old in process.renamed.columns.items()}


def with_old_names(process: Process, events: pd.DataFrame) -> pd.DataFrame:
    if process.renamed.activities:
        events = events.assign(activity=_respelt(events["activity"], process.renamed.activities))
    for new, old in new_column_names(process).items():
        if new in events:
            merged = events[old].fillna(events[new]) if old in events else events[new]
            events = events.drop(columns=new).assign(**{old: merged})
    for column, old_of in process.renamed.values.items():
        if (name := process.columns.in_frame(column)) in events:
            events = events.assign(**{name: _respelt(events[name], old_of)})
    return events


def _respelt(texts: pd.Series, old_of: Mapping[Any, Any]) -> pd.Series:
    known = {str(new).strip().casefold(): str(old) for new, old in old_of.items()}
    return texts.map({text: known.get(text.casefold(), text) for text in texts.dropna().unique()}).astype(
        "str"
    )
