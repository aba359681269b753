"""The clock of a service agreement, as each event of a history leaves it."""

import numpy as np
import pandas as pd

from caseward.cases.history import History, Prefixes
from caseward.process.columns import Columns
from caseward.process.duration import Duration
from caseward.targets.along_cases import first_value, latest_value, previous
from caseward.targets.values import looked_up, times_in
from caseward.targets.working_time import BusinessHours, RoundTheClock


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
            self._hours = BusinessHours(settings.calendar, columns.timezone, first, history.now)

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
        self.span = np.where(by_allowance, allowed * self._hours.stretch, self._due - times)
        """Roughly how many seconds the terms give a case; NaN without a deadline."""

    def seconds_left(self, prefixes: Prefixes) -> np.ndarray:
        """Negative past the deadline, and NaN without one."""
        rows = prefixes.rows
        since = np.maximum(self._hours.worked_by(prefixes.at) - self._reading[rows], 0)
        left = self._left[rows] - since * self._running[rows]
        return np.where(np.isnan(self._due[rows]), left, self._due[rows] - prefixes.at)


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
