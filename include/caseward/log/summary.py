"""What a log holds, gathered chunk by chunk."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from caseward.log.values import GROUPED_BY_COMMAS

REJECTED_SHOWN = 10


@dataclass
class Summary:
    events: int = 0
    rejected: int = 0
    cases: set[str] = field(default_factory=set)
    activities: set[str] = field(default_factory=set)
    first: pd.Timestamp | None = None
    last: pd.Timestamp | None = None
    doubtful_numbers: dict[str, str] = field(default_factory=dict)
    """Per attribute, a value like 1,234 whose meaning nothing settles."""
    first_rejected: list[dict[str, Any]] = field(default_factory=list)

    def add(self, events: pd.DataFrame) -> None:
        self.events += len(events)
        self.cases.update(events["case"].unique().tolist())
        self.activities.update(events["activity"].unique().tolist())
        for name in events.columns[3:]:
            values = events[name].drop_duplicates()
            if len(doubtful := values[values.str.fullmatch(GROUPED_BY_COMMAS)]):
                self.doubtful_numbers.setdefault(name, doubtful.iloc[0])
        if len(times := events["time"]):
            self.first = min(self.first or times.min(), times.min())
            self.last = max(self.last or times.max(), times.max())

    def reject(self, rejected: pd.DataFrame) -> None:
        self.rejected += len(rejected)
        rows = self.first_rejected + rejected.head(REJECTED_SHOWN)[["line", "reason", "row"]].to_dict(
            "records"
        )
        self.first_rejected = sorted(rows, key=lambda row: row["line"])[:REJECTED_SHOWN]

    def lacks(self, activities: Iterable[str]) -> list[str]:
        """Those of the activities that never occur, in any letter case."""
        known = {activity.casefold() for activity in self.activities}
        return [name for name in dict.fromkeys(activities) if name.strip().casefold() not in known]
