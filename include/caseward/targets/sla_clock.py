"""The clock of a service agreement: its business hours, and where each event of a history leaves it."""

from datetime import timedelta
from typing import get_args

import numpy as np
import pandas as pd

from caseward.cases.history import History, Prefixes, seconds
from caseward.days import DAY, WEEK
from caseward.process.columns import Columns
from caseward.process.duration import Calendar, Duration, Weekday, parse_hours
from caseward.targets.along_cases import first_value, latest_value, previous
from caseward.targets.values import looked_up, times_in

MOST_WEEKS = 520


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


class SlaClock:
    """Arrays run over rows, and no row depends on a later one."""

    def __init__(self, history: History, settings: Duration, columns: Columns) -> None:
        times = history.times
        if settings.start:
            start = first_value(history, times_in(history, settings.start, columns))
        else:
            start = history.started_at[history.case_of_row]
        self._hours = RoundTheClock()
        if settings.calendar:
            first = np.fmin.reduce(np.append(times, start), initial=history.now)
            last = np.fmax.reduce(start, initial=history.now) + _reach(settings)
            self._hours = BusinessHours(settings.calendar, columns.timezone, first, last)
        self.stretch = self._hours.stretch

        # Pauses count from the start even where the column names it only at a later event.
        origin = self._hours.worked_by(start[history.last_row])[history.case_of_row]
        self._reading = np.fmax(self._hours.worked_by(times), origin)
        paused = history.is_activity(settings.paused_in)
        used = self._reading - origin - _paused_so_far(history, paused, self._reading)
        allowed = _allowed(history, settings, columns)
        self._left = allowed - np.where(np.isnan(start), 0, used)
        self._running = ~paused & ~np.isnan(start) & ~np.isnan(allowed)
        self._due = np.full(len(times), np.nan)
        if settings.due:
            self._due = latest_value(history, times_in(history, settings.due, columns, end_of_day=True))

        by_allowance = np.isnan(self._due)
        runs_out = np.where(self._running, self._hours.last_time_with(self._reading + self._left), np.inf)
        self.deadline = np.where(by_allowance, runs_out, self._due)
        """The time after which the case is late, if nothing changes; infinite for never."""
        self.overdue = np.where(by_allowance, self._left < 0, times > self._due)
        """Whether the time is up at the event itself."""
        self.span = np.where(by_allowance, allowed * self.stretch, self._due - times)
        """Roughly how many seconds the terms give a case; NaN without a deadline."""

    def seconds_left(self, prefixes: Prefixes) -> np.ndarray:
        """Negative past the deadline, and NaN without one."""
        rows = prefixes.rows
        since = np.maximum(self._hours.worked_by(prefixes.at) - self._reading[rows], 0)
        left = self._left[rows] - since * self._running[rows]
        return np.where(np.isnan(self._due[rows]), left, self._due[rows] - prefixes.at)


def _reach(settings: Duration) -> float:
    """How many seconds ahead a deadline can lie: a week for each holiday, beyond the longest allowance."""
    assert settings.calendar and settings.over
    opens, closes = parse_hours(settings.calendar.hours or "00:00-24:00")
    longest = max([settings.over, *(settings.by.over.values() if settings.by else ())])
    weeks = longest / ((closes - opens) * len(set(settings.calendar.days)))
    return min(weeks + len(settings.calendar.holidays) + 1, MOST_WEEKS) * WEEK * DAY


def _allowed(history: History, settings: Duration, columns: Columns) -> np.ndarray:
    usual = settings.over.total_seconds() if settings.over else np.nan
    if not settings.by:
        return np.full(len(history.events), usual)
    table = {value: span.total_seconds() for value, span in settings.by.over.items()}
    picked = looked_up(history, columns.in_frame(settings.by.column), table, other=usual)
    return np.nan_to_num(latest_value(history, picked), nan=usual)


def _paused_so_far(history: History, paused: np.ndarray, reading: np.ndarray) -> np.ndarray:
    if not paused.any():
        return np.zeros(len(paused))
    waits = np.where(previous(history, paused, False), reading - previous(history, reading, 0), 0)
    return pd.Series(waits).groupby(history.case_of_row).cumsum().to_numpy()
