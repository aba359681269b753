"""Giving activities and columns back the names that the process file knows them by."""

import pandas as pd

from caseward.process import Process


def new_column_names(process: Process) -> dict[str, str]:
    """The old name by the new one, both as in the event frame."""
    in_frame = process.columns.in_frame
    return {in_frame(new): in_frame(old) for new, old in process.renamed.columns.items()}


def with_old_names(process: Process, events: pd.DataFrame) -> pd.DataFrame:
    if old_of := {new.strip().casefold(): old for new, old in process.renamed.activities.items()}:
        names = {name: old_of.get(name.casefold(), name) for name in events["activity"].unique()}
        events = events.assign(activity=events["activity"].map(names).astype("str"))
    for new, old in new_column_names(process).items():
        if new in events:
            merged = events[old].fillna(events[new]) if old in events else events[new]
            events = events.drop(columns=new).assign(**{old: merged})
    return events
