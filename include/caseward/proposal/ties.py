"""What orders a case's events of the same time, if the file's order does not."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import pandas as pd

from caseward.proposal.sample import Sample, is_numeric
from caseward.proposal.words import mentions

SORTING = "sort sorting sorter order seq seqno sequence position index idx rank checkpoint"
SERIALS = "id nr no number step"


def find_tie_order(sample: Sample, roles: Mapping[str, str]) -> dict[str, Any]:
    """Settings for the `shape` block."""
    rows, times = sample.rows, sample.times(roles["time"], roles.get("time_of_day"))

    def rising(values: pd.Series) -> float:
        """The share of a case's steps forward in time in which these values rise."""
        steps = pd.DataFrame({"time": times, "value": pd.to_numeric(values, errors="coerce")}).dropna()
        steps = steps.sort_values("time", kind="stable").groupby(rows[roles["case"]]).diff()
        return float((steps["value"][steps["time"] > 0] > 0).mean())

    in_file = rising(rows.index.to_series())
    numbers = [name for name in rows if name not in roles.values() and is_numeric(rows[name])]
    # A sort column may rank the activities, and then falls where a case goes back a step.
    orders = [name for name in numbers if mentions(name, SORTING) and rising(rows[name]) >= 0.7]
    if 0.1 < in_file < 0.9:  # The file is in no order of time, so any serial number is better.
        orders += [name for name in numbers if mentions(name, SERIALS) and rising(rows[name]) >= 0.99]
    # Whatever it is called, a number that always rises knows better than the file.
    tied = rows.groupby([rows[roles["case"]], times])
    for name in numbers if tied.ngroups < len(rows) else ():
        steps = pd.to_numeric(rows[name], errors="coerce").groupby(tied.ngroup()).diff().dropna()
        if (steps < 0 if in_file > 0.1 else steps > 0).mean() > 0.1 and rising(rows[name]) >= 0.99:
            orders.append(name)
    if orders:
        return {"order": orders[0]}
    return {"newest_first": True} if in_file <= 0.1 and not _ties_run_forward(rows, roles, times) else {}


def _ties_run_forward(rows: pd.DataFrame, roles: Mapping[str, str], times: pd.Series) -> bool:
    """As after a spreadsheet's sort by falling time. Events that do not tie show which activity is first."""
    if roles["activity"] not in rows:
        return False
    events = pd.DataFrame({"case": rows[roles["case"]], "activity": rows[roles["activity"]], "time": times})
    events = events.dropna()
    previous = events.groupby("case").shift()
    pairs = pd.DataFrame({"above": previous["activity"], "below": events["activity"]}).dropna()
    is_tie = (events["time"] == previous["time"])[pairs.index]
    falling = Counter(pairs[~is_tie].itertuples(index=False, name=None))
    ties = list(pairs[is_tie].itertuples(index=False, name=None))
    forward = sum(falling[below, above] > falling[above, below] for above, below in ties)
    return forward > 0.7 * len(ties)
