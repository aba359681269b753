"""Times that cannot be true: a placeholder such as 1970-01-01, or a mistyped year.

No date is wrong in itself, since some logs lie wholly in 1970. Long silences cut a log into eras, and
an era is stray if it is far from the main one and too slight for that distance. Times are in days.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np
import pandas as pd

YEAR = 365
SHORTEST_SILENCE = 180
RECENT = 31
# Beyond this gap, an era is stray if it has at most this share of the main era's events, and fewer than
# this many cases that move on within it. A slip hits single rows, where true work has several steps.
TOO_SLIGHT = [(10 * YEAR, inf, inf), (2 * YEAR, 1 / 3, 10), (0, 1 / 10, 1)]


@dataclass
class Era:
    first: float
    last: float
    stored: int = 0
    """The events that earlier deliveries have in it."""


def days_of(times: pd.Series) -> np.ndarray:
    return times.to_numpy("datetime64[us]").view(np.int64) / 864e8


def stray_eras(
    days: np.ndarray, events: Callable[[], pd.DataFrame], known: Sequence[Era], now: float | None
) -> tuple[list[Era], list[Era]]:
    """Those that are stray, and those that are doubtful: ahead of the run, or not far for such long cases.

    `days` are the whole days with an event. `events` gives the cases and times, and is seldom needed.
    """
    eras = _joined([*(Era(day, day + 1) for day in days.tolist()), *known])
    if len(eras) < 2:
        return [], []
    frame = events()
    times = days_of(frame["time"])
    rows = [frame[(times >= era.first) & (times <= era.last)] for era in eras]
    weights = [era.stored + len(own) for era, own in zip(eras, rows, strict=True)]
    # By distinct times, since any number of rows may have one placeholder. In a tie, 1970 loses.
    main = max(
        range(len(eras)), key=lambda n: (eras[n].stored + rows[n]["time"].nunique(), eras[n].first > YEAR)
    )
    strays: list[Era] = []
    doubtful: list[Era] = []
    for outwards in (range(main - 1, -1, -1), range(main + 1, len(eras))):
        nearest = eras[main]
        for index in outwards:
            era = eras[index]
            gap = max(era.first - nearest.last, nearest.first - era.last)
            share, fewest = next(limits for beyond, *limits in TOO_SLIGHT if gap > beyond)
            moving = (rows[index].groupby("case")["time"].nunique() > 1).sum()
            is_slight = era.stored < 2 and weights[index] <= share * weights[main] and moving < fewest
            is_present = now is not None and era.first <= now <= era.last + RECENT
            if is_present or not is_slight:
                nearest = era
            elif gap <= _patience(frame[~within(times, [era])]) or (now is not None and era.first > now):
                doubtful.append(nearest := era)
            else:
                strays.append(era)
    return strays, doubtful


def _patience(events: pd.DataFrame) -> float:
    """Where cases take years, the last steps of a few of them may truly come long after all else."""
    times = events.groupby("case")["time"]
    durations = (times.max() - times.min()) / pd.Timedelta(days=1)
    return min(4 * durations[durations > 0].quantile(0.75), 2 * YEAR) if durations.any() else 0


def within(days: np.ndarray, eras: Sequence[Era]) -> np.ndarray:
    return np.any([np.zeros(len(days), bool), *((days >= era.first) & (days <= era.last) for era in eras)], 0)


def _joined(spans: list[Era]) -> list[Era]:
    eras: list[Era] = []
    for span in sorted(spans, key=lambda span: span.first):
        if eras and span.first - eras[-1].last <= SHORTEST_SILENCE:
            eras[-1] = Era(eras[-1].first, max(eras[-1].last, span.last), eras[-1].stored + span.stored)
        else:
            eras.append(span)
    return eras
