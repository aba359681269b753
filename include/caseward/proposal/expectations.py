"""A few expectations that the log meets. They only warn, so a change of the process costs no rows."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from caseward.log.operands import numbers
from caseward.process.columns import Columns

MOST_PROPOSED = 5
MOST_ACTIVITIES, MOST_CATEGORIES = 30, 10
MOSTLY = 0.9


def propose_expectations(
    events: pd.DataFrame, columns: Columns, features: Iterable[str]
) -> list[dict[str, Any]]:
    proposed = []
    if events["activity"].nunique() <= MOST_ACTIVITIES and not columns.shape.audit:
        proposed.append(_expect("be_in_set", columns.activity, value_set=sorted(events["activity"].unique())))
    for name in features:
        column = events[columns.in_frame(name)]
        amounts = numbers(column)
        if amounts.count() == column.count() and amounts.min() >= 0 and name not in columns.categories:
            proposed.append(_expect("be_between", name, min_value=0))
        elif column.nunique() <= MOST_CATEGORIES:
            proposed.append(_expect("be_in_set", name, value_set=sorted(column.dropna().unique())))
        elif column.notna().all():
            proposed.append(_expect("not_be_null", name))
    return proposed[:MOST_PROPOSED] or [_expect("not_be_null", columns.activity)]


def _expect(what: str, column: str, **arguments: Any) -> dict[str, Any]:
    kind = f"expect_column_values_to_{what}"
    return {"type": kind, "column": column, **arguments, "mostly": MOSTLY, "on_failure": "warn"}
