"""Monitoring counts cases by the UTC day on which they began, and compares whole weeks of them.

So weekends cancel out, and a test is made at most once a day, however often the process runs.
"""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import numpy as np

DAY, WEEK = 86_400, 7
WINDOW_WEEKS = (1, 2, 4, 8, 16, 26)
LONGEST_WINDOW = WEEK * WINDOW_WEEKS[-1]
FEWEST_CASES, PLENTY_OF_CASES = 30, 1_000
UNITS = {"days": DAY, "hours": 3_600, "minutes": 60, "seconds": 1}


def day_of(time: datetime) -> int:
    """Days are numbered from 1970."""
    return int(time.timestamp() // DAY)


def start_of(day: int) -> datetime:
    return datetime.fromtimestamp(int(day) * DAY, UTC)


def written(day: int) -> str:
    return start_of(day).date().isoformat()


def span_in_words(seconds: float) -> str:
    unit = next((unit for unit, size in UNITS.items() if seconds >= 2 * size), "seconds")
    number = seconds / UNITS[unit]
    return f"{round(number, int(number < 10)):,g} {unit}"


def figure(number: float, digits: int = 3) -> str:
    """As a person would write it: 423, 4.25 or 12,400."""
    if abs(number) >= 10 ** (digits - 1):
        return f"{number:,.0f}"
    return np.format_float_positional(round(number, 9), digits, fractional=False, trim="-")


def first_unripe_day(seen_until: datetime, age: float) -> int:
    """All cases of the days before it have been seen at this age, in seconds."""
    return int((seen_until.timestamp() - age) // DAY)


def window_widths(cases: np.ndarray) -> list[int]:
    """For cases per day, the latest last: the windows to test, in days.

    A narrow window sees a large change soon, and a wide one a small change at all.
    """
    widths = []
    for width in (WEEK * weeks for weeks in WINDOW_WEEKS):
        if width <= len(cases) and (inside := cases[-width:].sum()) >= FEWEST_CASES:
            widths.append(width)
            if inside >= PLENTY_OF_CASES:
                break
    return widths


def within(days: np.ndarray, ranges: Iterable[Sequence[int]]) -> np.ndarray:
    """Per day, whether it is in one of these ranges, each a first day and the day after its last."""
    inside = np.zeros(len(days), bool)
    for first, stop in ranges:
        inside |= (first <= days) & (days < stop)
    return inside


def time_of(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
