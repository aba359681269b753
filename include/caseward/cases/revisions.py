"""Attributes as they were known at a time, for a source that rewrites rows it has delivered.

Each earlier state of a column rides along in the event frame as two more columns: its values, and
the time until which they held. The states are counted per case.
"""

from collections.abc import Collection
from itertools import takewhile

import numpy as np
import pandas as pd

from caseward.cases.history import History, seconds

ARRIVAL = "\0arrival"
"""The frame's name for the serial number of a stored event. No name of the user's holds a NUL."""
MOST_STATES = 10
"""Past this many changes, a case shows its tenth state until its last change."""
FEWEST_RUNS, FEWEST_CASES = 3, 20


def earlier_values(history: History, column: str) -> list[tuple[str, np.ndarray]]:
    """The oldest first: the frame's name for each earlier state, and per row until when it held."""
    names = (_names(column, state) for state in range(MOST_STATES))
    present = takewhile(lambda pair: pair[1] in history.events, names)
    return [(values, history.events[until].to_numpy()) for values, until in present]


def with_earlier_values(
    events: pd.DataFrame, replaced: pd.DataFrame, filled_later: Collection[str]
) -> pd.DataFrame:
    """`replaced` has a row per replaced value, the oldest first: `ARRIVAL`, `attribute`, `value` and `at`."""
    added: dict[str, object] = {}
    rows = pd.Index(events[ARRIVAL]).get_indexer(replaced[ARRIVAL])
    replaced = replaced.assign(row=rows, at=seconds(replaced["at"]))[rows >= 0]
    case_of_row = pd.factorize(events["case"])[0]
    for column in {*replaced["attribute"], *filled_later}.intersection(events):
        changes = replaced[replaced["attribute"] == column]
        changes = changes.assign(case=case_of_row[changes["row"]])
        if column in filled_later:
            changes = pd.concat([changes, _unseen_changes(events, column, case_of_row, changes["case"])])
        changes["state"] = changes.groupby("case")["at"].rank(method="dense").clip(upper=MOST_STATES) - 1
        for state in changes["state"].unique().astype(int):
            later = changes[changes["state"] >= state].drop_duplicates("row")
            values = events[column].to_numpy(object, copy=True)
            values[later["row"]] = later["value"].to_numpy(object)
            until = changes[changes["state"] == state].groupby("case")["at"].max().reindex(case_of_row)
            added |= dict(
                zip(_names(column, state), (pd.array(values, "str"), until.to_numpy()), strict=True)
            )
    return events.assign(**added)


def is_filled_later(history: History, column: str) -> bool:
    """Whether most of its values came after their rows, over several runs. One run would be a repair."""
    if not (earlier := earlier_values(history, column)):
        return _comes_with_the_end(history, column)
    first, until = earlier[0]
    filled = history.codes(column)[0] >= 0
    later = filled & (history.codes(first)[0] < 0)
    cases, of = (len(np.unique(history.case_of_row[rows])) for rows in (later, filled))
    return cases >= max(FEWEST_CASES, of / 2) and len(np.unique(until[later])) >= FEWEST_RUNS


def _comes_with_the_end(history: History, column: str) -> bool:
    """In one export: whether cases of the same days have it at their first event only if they are over."""
    is_open = np.isnan(history.completed_at)
    if is_open.sum() < FEWEST_CASES:
        return False
    first, last = np.quantile(history.started_at[is_open], [0.1, 0.9])
    alike = (history.started_at >= first) & (history.started_at <= last)
    filled = history.codes(column)[0][history.first_row] >= 0
    over, under_way = filled[alike & ~is_open], filled[alike & is_open]
    return bool(len(over) >= FEWEST_CASES / 2 and over.mean() > 0.9 and under_way.mean() < 0.1)


def _unseen_changes(
    events: pd.DataFrame, column: str, case_of_row: np.ndarray, seen: pd.Series
) -> pd.DataFrame:
    """A case that arrived with such a column filled is taken to have got it with its latest event."""
    latest = pd.Series(seconds(events["time"])).groupby(case_of_row).transform("max").to_numpy()
    rows = np.flatnonzero(events[column].notna() & ~np.isin(case_of_row, seen))
    return pd.DataFrame({"row": rows, "case": case_of_row[rows], "at": latest[rows], "value": None})


def _names(column: str, state: int) -> tuple[str, str]:
    return f"{column}\0{state}", f"{column}\0{state} until"
