"""Time as a process feels it: weekends, nights and holidays count for less."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from caseward.cases.history import timestamps
from caseward.days import DAY, WEEK
from caseward.process import Process
from caseward.process.model import public_holidays

YEARS = range(1990, 2061)
FIRST_WEEKDAY = 3
"""1 January 1970 was a Thursday."""
PRIOR_ENDS = 5


@dataclass(frozen=True)
class Rhythm:
    weekdays: list[float]
    """How much each day counts, from Monday. A holiday counts as the least of them."""
    hours: list[float]
    """How a day's worth is spread over its hours."""

    @classmethod
    def of(cls, ended: np.ndarray) -> "Rhythm":
        """From the local times at which cases ended."""
        weekdays = np.bincount(weekday_of(ended).astype(int), minlength=WEEK) + PRIOR_ENDS
        hours = np.bincount((ended % 1 * 24).astype(int), minlength=24) + PRIOR_ENDS
        return cls((weekdays / weekdays.mean()).tolist(), (hours / hours.sum()).tolist())

    def elapsed(self, local: np.ndarray, holidays: np.ndarray) -> np.ndarray:
        """The days, so weighted, from a fixed origin to each local time."""
        weights, before_weekday = self._week
        day = np.floor(local).astype(int)
        weeks, weekday = np.divmod(day + FIRST_WEEKDAY, WEEK)
        whole, today = weeks * before_weekday[WEEK] + before_weekday[weekday], weights[weekday]
        if len(holidays):
            lost = np.append(0, np.cumsum(weights[weekday_of(holidays)] - weights.min()))
            before, through = (lost[np.searchsorted(holidays, each)] for each in (day, day + 1))
            whole, today = whole - before, today - (through - before)
        return whole + np.interp(local - day, *self._day) * today

    @cached_property
    def _week(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array(self.weekdays), np.cumsum([0, *self.weekdays])

    @cached_property
    def _day(self) -> tuple[np.ndarray, np.ndarray]:
        """The share of a day that has passed at each hour: by the clock, and as it is felt."""
        return np.linspace(0, 1, len(self.hours) + 1), np.cumsum([0, *self.hours])


EVERY_DAY = Rhythm([1] * WEEK, [1])
WORKING_DAYS = Rhythm([1, 1, 1, 1, 1, 0, 0], [1])


def local_days(times: np.ndarray, process: Process) -> np.ndarray:
    """From seconds, to days since 1970 on the wall clock."""
    if (zone := process.columns.timezone) == "UTC":
        return times / DAY
    return timestamps(times).tz_convert(zone).tz_localize(None).to_numpy("datetime64[us]").astype(int) / (
        DAY * 1e6
    )


def weekday_of(local: np.ndarray) -> np.ndarray:
    return (local + FIRST_WEEKDAY) % WEEK


def holidays_of(process: Process) -> np.ndarray:
    """As ascending days since 1970: the country's, and those of the deadline's calendar."""
    calendar = process.predict.duration.calendar if process.predict.duration else None
    return _holidays(process.features.holidays, calendar.holidays if calendar else ())


@cache
def _holidays(country: str | None, others: tuple) -> np.ndarray:
    dates = [*(public_holidays(country, YEARS) if country else ()), *others]
    return np.unique(np.array(dates, "datetime64[D]").astype(int))
