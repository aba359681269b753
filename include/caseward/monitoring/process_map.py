"""The directly-follows graph before and after a change, discovered by pm4py and laid out for drawing."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np
import pandas as pd

from caseward.cases.history import History
from caseward.days import span_in_words
from caseward.monitoring.change_points.differences import SHORTEST_WAIT, appeared_or_vanished

MOST_STEPS, MOST_ARCS = 12, 20
RAREST, SLOWER = 0.05, 1.5
Change = Literal["appeared", "vanished", "slowed", ""]


@dataclass(frozen=True)
class Use:
    share: float
    """Of the cases."""
    seconds: float = np.nan
    """For an arc, the median wait."""

    @property
    def words(self) -> str:
        return f"{self.share:.0%}" + ("" if np.isnan(self.seconds) else f", {span_in_words(self.seconds)}")


@dataclass(frozen=True)
class Part:
    """A step, whose places are equal, or an arc between two."""

    name: str
    start: int
    end: int
    before: Use
    after: Use

    @property
    def change(self) -> Change:
        slowed = self.after.seconds > max(SLOWER * self.before.seconds, self.before.seconds + SHORTEST_WAIT)
        return appeared_or_vanished(self.before.share, self.after.share) or ("slowed" if slowed else "")


@dataclass(frozen=True)
class ProcessMap:
    steps: list[Part]
    """In the order in which cases usually reach them."""
    arcs: list[Part]


def maps_around(history: History, changes: Sequence[datetime]) -> list[ProcessMap]:
    """For each change, the whole cases since the one before against those up to the next."""
    period = np.searchsorted([each.timestamp() for each in changes], history.started_at, "right")
    of_row = period[history.case_of_row]
    return [process_map(history, of_row == number, of_row == number + 1) for number in range(len(changes))]


def process_map(history: History, before: np.ndarray, after: np.ndarray) -> ProcessMap:
    """`before` and `after` mark the rows of each side."""
    events = history.events[["activity", "time"]].assign(case=history.case_of_row, position=history.position)
    groups = [events[before], events[after]]
    steps, arcs = zip(*map(_discover, groups), strict=True)
    names = _commonest(steps, MOST_STEPS)
    names.sort(key=pd.concat(groups).groupby("activity")["position"].mean().get)
    place, unused = {name: number for number, name in enumerate(names)}, Use(0)
    drawn = [{pair: use for pair, use in each.items() if place.keys() >= set(pair)} for each in arcs]
    return ProcessMap(
        [Part(name, place[name], place[name], *(each.get(name, unused) for each in steps)) for name in names],
        [
            Part(f"{a} → {b}", place[a], place[b], *(each.get((a, b), unused) for each in drawn))
            for a, b in _commonest(drawn, MOST_ARCS)
        ],
    )


def _discover(events: pd.DataFrame) -> tuple[dict[str, Use], dict[tuple[str, str], Use]]:
    from pm4py.algo.discovery.dfg.adapters.pandas.df_statistics import get_dfg_graph

    cases = events["case"].nunique()
    steps = {
        str(name): Use(count / cases) for name, count in events.groupby("activity")["case"].nunique().items()
    }
    if len(events) == cases:
        return steps, {}
    counts, waits = get_dfg_graph(
        events,
        "both",
        activity_key="activity",
        case_id_glue="case",
        timestamp_key="time",
        perf_aggregation_key="median",
        sort_caseid_required=False,
        keep_once_per_case=True,
    )
    return steps, {pair: Use(count / cases, waits[pair]) for pair, count in counts.items()}


def _commonest(sides: Sequence[dict], most: int) -> list:
    shares = {key: max(each[key].share for each in sides if key in each) for side in sides for key in side}
    return [key for key in sorted(shares, key=lambda key: -shares[key]) if shares[key] >= RAREST][:most]
