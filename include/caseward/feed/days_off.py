"""The days on which a process rests: its holidays, and those on which it stood still a year ago."""

from datetime import date
from itertools import groupby

import numpy as np
import pandas as pd

from caseward.days import WEEK
from caseward.models.survival.calendar import holidays_of
from caseward.process import Process

YEAR = 365
STILL, FEWEST_EVENTS = 0.1, 10
"""A day stood still with under this part of its weekday's usual events, where those are at least so many."""
LONGEST_SHUTDOWN = 2 * WEEK
FELT = 0.1
"""A shutdown that is shorter than this part of the horizon hardly shows in a case."""


def holidays(process: Process) -> set[int]:
    listed = {(each - date(1970, 1, 1)).days for each in process.monitoring.days_off}
    return listed.union(*(holidays_of(each).tolist() for each in process.each_target()))


def stood_still(events: pd.Series) -> set[int]:
    """From the events of last year's days, the same dates of this year."""
    if len(events) < 4 * WEEK:
        return set()
    events = events.reindex(range(events.index.min(), events.index.max() + 1), fill_value=0)
    usual = events.groupby(events.index % WEEK).transform("median")
    still = events.index[(events < STILL * usual) & (usual >= FEWEST_EVENTS)]
    return {day + YEAR for run in _runs(still.tolist()) if len(run) <= LONGEST_SHUTDOWN for day in run}


def delayed_cohorts(days_off: list[int], horizon_days: int) -> list[list[int]]:
    """Ranges of days whose cases are slower for a known reason, or wait behind those that are."""
    felt = (run for run in _runs(days_off) if len(run) >= FELT * horizon_days)
    return [[run.start - horizon_days, run.stop + len(run)] for run in felt]


def _runs(days: list[int]) -> list[range]:
    groups = (
        list(group) for _, group in groupby(enumerate(np.unique(days).tolist()), lambda at: at[1] - at[0])
    )
    return [range(group[0][1], group[-1][1] + 1) for group in groups]
