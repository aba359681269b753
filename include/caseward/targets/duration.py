"""Will the case miss its deadline?"""

from weakref import WeakKeyDictionary

import numpy as np

from caseward.cases.history import History, Prefixes
from caseward.days import DAY
from caseward.process import Process
from caseward.process.duration import Duration, format_in_hours
from caseward.process.predict import Complete
from caseward.process.spans import format_span
from caseward.targets.along_cases import (
    at_ages,
    first_time,
    first_value,
    last_time,
    phases,
    previous,
    seen_after,
    so_far,
)
from caseward.targets.binary import BinaryIndicator, Standing
from caseward.targets.protocol import Ends, TimedIndicator
from caseward.targets.sla_clock import SlaClock

SPAN_WITHOUT_DEADLINE = 7 * DAY


class DurationIndicator(BinaryIndicator, TimedIndicator):
    def __init__(self, settings: Duration, process: Process) -> None:
        super().__init__()
        self._settings = settings
        self._log_columns = process.columns
        self._clocks: WeakKeyDictionary[History, SlaClock] = WeakKeyDictionary()
        read = (settings.due, settings.start, settings.by.column if settings.by else None)
        in_frame = {process.columns.in_frame(column) for column in read if column}
        self.columns = frozenset(in_frame - {"case", "activity", "time"})
        if settings.by:
            self.awaited_values = {process.columns.in_frame(settings.by.column): tuple(settings.by.over)}
        movable = settings.due or settings.start or settings.paused_in or settings.calendar
        if settings.over and not movable and self._stops(process.complete):
            self.horizon = max([settings.over, *(settings.by.over.values() if settings.by else ())])

    def describe(self) -> str:
        settings = self._settings
        if settings.due or settings.over is None:
            return f"misses its {settings.due}"
        if settings.by:
            return f"misses the deadline for its {settings.by.column}"
        if settings.calendar:
            written = format_in_hours if settings.calendar.hours else format_span
            return f"takes more than {written(settings.over)} of working time"
        return f"takes more than {format_span(settings.over)}"

    def features(self, history: History, prefixes: Prefixes) -> dict[str, np.ndarray]:
        left = self._clock(history).seconds_left(prefixes)
        if self._settings.calendar and not self._settings.due:
            return {"working hours left to the deadline": left / 3_600}
        return {"days left to the deadline": left / DAY}

    def ends(self, history: History) -> Ends:
        stops = self._stops(history.complete)
        # A case that goes idle before it stops has let its deadline pass, so its clock ran on.
        at = np.fmin(first_time(history, stops), history.completed_at) if stops else last_time(history)
        return Ends(np.nan_to_num(at, nan=np.inf), history.known_until - seen_after(stops, history.complete))

    def deadlines(self, history: History, prefixes: Prefixes) -> np.ndarray:
        deadlines = self._clock(history).deadline[prefixes.rows]
        return np.where(np.isfinite(deadlines), deadlines, np.nan)

    def time_left(self, history: History, prefixes: Prefixes) -> np.ndarray:
        clock, left = self._clock(history), super().time_left(history, prefixes)
        return np.where(np.isnan(left), clock.seconds_left(prefixes) * clock.stretch, left)

    def snapshots(self, history: History, cases: np.ndarray) -> Prefixes:
        span = self._clock(history).span[history.first_row[cases], None]
        phase = phases(history, cases)
        # Three ages within the time allowed, and two beyond it for cases that stay undecided.
        shares = np.hstack([(np.arange(3) + phase) / 3, 4 ** (np.arange(2) + phase)])
        moments = at_ages(history, cases, shares * np.where(span > 0, span, SPAN_WITHOUT_DEADLINE))
        return moments[~self.labels(history, moments).certain]

    def _stops(self, complete: Complete | None) -> tuple[str, ...]:
        return self._settings.until or (complete.endings if complete else ())

    def _clock(self, history: History) -> SlaClock:
        if history not in self._clocks:
            self._clocks[history] = SlaClock(history, self._settings, self._log_columns)
        return self._clocks[history]

    def _follow(self, history: History) -> Standing:
        clock, times, stops = self._clock(history), history.times, self._stops(history.complete)
        stopped = so_far(history, history.is_activity(stops))
        missed = clock.overdue | (times > previous(history, clock.deadline, np.inf))
        late = so_far(history, missed & ~previous(history, stopped, False))
        settled = late | stopped

        # Where no activity ends a case, any event may prove its last, so silence decides nothing.
        watched = bool(stops) & ~settled & (clock.deadline < history.over_at(slice(None)))
        late_after = np.where(watched, clock.deadline, np.inf)
        noticed = np.minimum(times, previous(history, late_after, np.inf))
        return Standing(late, first_value(history, np.where(settled, noticed, np.nan)), late_after)
