"""Daily counts of the cases that join and leave each queue. They are all that one case knows of the others.

A queue holds the open cases with one value of a column, such as an activity or a team. Each count follows
from one day's events and the events just before them, so a day is counted without reading the past.
"""

from collections.abc import Iterable
from zlib import crc32

import numpy as np
import pandas as pd

from caseward.cases.history import History
from caseward.days import DAY

COUNTS = ["joined", "departed", "moved", "ended"]
FADING_DAYS = 28
"""A case counts for less the longer it waits, so that forgotten ones do not fill a queue for ever."""
SLOTS = 1024
"""A column's values are hashed to so many queues. That bounds the table, and keeps the values out of it."""


def queue_numbers(name: str, values: Iterable[str]) -> np.ndarray:
    """Per value, and last for none."""
    slots = [crc32(value.encode(errors="replace")) % SLOTS for value in (*values, "")]
    return crc32(name.encode(errors="replace")) * SLOTS + np.array(slots)


def count_queues(
    history: History, queues: Iterable[np.ndarray], first_day: int | None = None
) -> pd.DataFrame:
    """A row per `queue` and `day`. Each array holds, per event, a queue in which it leaves its case."""
    days = (history.times // DAY).astype(int)
    waits = history.over_at(slice(None)) > history.times
    counted = np.ones(len(days), bool) if first_day is None else days >= first_day
    joins = np.flatnonzero(waits & counted)
    leaves = np.flatnonzero((history.position > 0) & np.roll(waits, 1) & counted)
    waited = days[leaves] - days[leaves - 1]
    terms = np.zeros((len(COUNTS), len(joins) + len(leaves)))
    terms[0, : len(joins)] = 1
    terms[1:, len(joins) :] = np.exp(-waited / FADING_DAYS), waited > 0, ~waits[leaves]

    day_of, parts = days[np.append(joins, leaves)], []
    start, width = day_of.min(initial=0), np.ptp(np.append(day_of, 0)) + 1
    for queue in queues:
        cells, cell_of = np.unique(
            queue[np.append(joins, leaves - 1)] * width + day_of - start, return_inverse=True
        )
        sums = (np.bincount(cell_of, term, len(cells)).astype(float) for term in terms)
        parts.append((cells // width, cells % width + start, *sums))
    columns = map(np.concatenate, zip(*parts, strict=True))
    return pd.DataFrame(dict(zip(["queue", "day", *COUNTS], columns, strict=True)))
