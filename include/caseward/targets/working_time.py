"""Time as a calendar of business hours counts it."""

from datetime import timedelta
from typing import get_args

import numpy as np
import pandas as pd

from caseward.cases.history import seconds
from caseward.process.duration import Calendar, Weekday, parse_hours

DAY = 86_400


class RoundTheClock:
    stretch = 1.0
    """Seconds that pass per working second, over a week."""

    def worked_by(self, times: np.ndarray) -> np.ndarray:
        """The working seconds from some fixed origin to each time."""
        return times

    def last_time_with(self, worked: np.ndarray) -> np.ndarray:
        """The inverse: the moment after which more than this has been worked."""
        return worked


class BusinessHours(RoundTheClock):
    """Exact from `first` to `last`. Outside them no work is done."""

    def __init__(self, calendar: Calendar, timezone: str, first: float, last: float) -> None:
        opens, closes = parse_hours(calendar.hours or "00:00-24:00")
        weekdays = [day in calendar.days for day in get_args(Weekday)]
        days = np.arange(int(first // DAY) - 3, int(last // DAY) + 3).astype("datetime64[D]")
        working = np.is_busday(days, weekdays, np.array(calendar.holidays, "datetime64[D]"))
        midnights = pd.DatetimeIndex(days.astype("datetime64[us]"))
        self._opens = _in_zone(midnights + opens, timezone)
        self._lengths = (_in_zone(midnights + closes, timezone) - self._opens) * working
        self._before = np.cumsum(self._lengths) - self._lengths
        self.stretch = timedelta(weeks=1) / ((closes - opens) * sum(weekdays))

    def worked_by(self, times: np.ndarray) -> np.ndarray:
        day = np.searchsorted(self._opens[1:], times, side="right")
        return self._before[day] + np.clip(times - self._opens[day], 0, self._lengths[day])

    def last_time_with(self, worked: np.ndarray) -> np.ndarray:
        day = np.searchsorted(self._before[1:], worked, side="right")
        into_day = worked - self._before[day]
        return np.where(into_day < self._lengths[day], self._opens[day] + into_day, np.inf)


def _in_zone(wall_clock: pd.DatetimeIndex, timezone: str) -> np.ndarray:
    """Local times as seconds. Of an hour that comes twice, the first is taken."""
    first = np.ones(len(wall_clock), bool)
    return seconds(pd.Series(wall_clock.tz_localize(timezone, ambiguous=first, nonexistent="shift_forward")))
