"""Turns prefixes into rows of numbers. A row depends only on its own case's past and on the clock."""

from caseward.indicators import indicator_for
from caseward.process import Process


def needed_columns(process: Process) -> list[str]:
    """The attributes that the features read, as the user wrote them."""
    never = {"case", "activity", "time", *indicator_for(process).hidden}
    named = {
        process.columns.in_frame(name): name for name in (*process.features.case, *process.features.event)
    }
    return [name for column, name in named.items() if column not in never]
