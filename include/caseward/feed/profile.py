"""The daily profile: a few sums per day, activity and column, by the events' own times."""

import numpy as np
import pandas as pd

from caseward.cases.history import History
from caseward.cases.revisions import earlier_values
from caseward.days import DAY
from caseward.models.features import indicator_attributes, model_attributes
from caseward.models.features.column import column_of
from caseward.process import Process
from caseward.targets import indicator_for
from caseward.targets.values import looked_up

KEYS = ["day", "activity", "attribute"]
SUMS = ["events", "filled", "awaited", "numbers", "nonzero", "log_sum", "log_squares"]
ANY = ""
"""In place of an attribute: the activity's events. In place of an activity: the cases' first events."""
PLACEHOLDERS = ("?", "-", "na", "n/a", "#n/a", "null", "\\n", "nan", "none", "unknown")


def profiled_columns(process: Process) -> dict[str, bool]:
    """The attributes that models and outcomes rest on. Of each, whether only the first event's counts."""
    followed = {
        process.columns.in_frame(name) for each in process.each_target() for name in each.features.event
    }
    followed |= indicator_attributes(process)
    return {column: column not in followed for column in sorted(model_attributes(process))}


def awaited_values(process: Process) -> dict[str, tuple[str, ...]]:
    return {
        name: texts
        for each in process.each_target()
        for name, texts in indicator_for(each).awaited_values.items()
    }


def profile_of(process: Process, history: History, first_day: int) -> pd.DataFrame:
    """From values as they were first delivered, since those are what the cases were scored with."""
    days = (history.times // DAY).astype(int)
    codes, activities = history.codes("activity")
    names, recent = np.array([*activities, ANY], object), days >= first_day
    parts, awaited = [], awaited_values(process)
    for column, first in {ANY: False, **profiled_columns(process)}.items():
        rows = np.flatnonzero(recent & (history.position == 0) if first else recent)
        activity = np.full(len(rows), len(activities)) if first else codes[rows]
        cells, cell_of = np.unique(days[rows] * len(names) + activity, return_inverse=True)
        sums = [
            np.bincount(cell_of, term, len(cells))
            for term in _terms(history, column, rows, awaited.get(column, ()))
        ]
        parts.append((cells // len(names), names[cells % len(names)], np.full(len(cells), column), *sums))
    return pd.DataFrame(dict(zip(KEYS + SUMS, map(np.concatenate, zip(*parts, strict=True)), strict=True)))


def _terms(history: History, name: str, rows: np.ndarray, awaited: tuple[str, ...]) -> list[np.ndarray]:
    earlier = earlier_values(history, name)
    column = column_of(history, name := earlier[0][0] if earlier else name)
    is_awaited = looked_up(history, name, dict.fromkeys(awaited, 1.0), 0)[rows] == 1 if awaited else 0 * rows
    codes = column.codes[rows]
    filled = np.append(~column.values.str.lower().isin(PLACEHOLDERS), False)[codes]
    sizes = np.abs(column.numbers[codes])
    logs = np.log10(sizes, out=np.zeros(len(rows)), where=sizes > 0)
    return [np.ones(len(rows)), filled, is_awaited, ~np.isnan(sizes), sizes > 0, logs, logs**2]
