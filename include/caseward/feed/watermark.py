"""The watermark: the latest event's time, less the feed's usual lateness.

An event is late by the time from it to the latest event that an earlier run had seen. A backlog
that arrives in order, or a weekly export, is therefore not late.
"""

import numpy as np

from caseward.monitoring.days import DAY, WEEK

NEARLY_ALL = 0.99
MARGIN = 1.1
LONGEST_LATENESS = 60 * DAY
"""Older events are a backfill, which is not waited for."""
REMEMBERED, FRESH = 5 * WEEK * DAY, 2 * DAY


def lateness_of(times: np.ndarray, latest_before: float) -> float:
    """How late one run's events were, but for the last one in a hundred."""
    delays = np.maximum(latest_before - times, 0)
    delays = delays[delays <= LONGEST_LATENESS]
    return MARGIN * float(np.quantile(delays, NEARLY_ALL, method="higher")) if len(delays) else 0.0


def remembered(late_runs: list[list[float]], now: float, between_runs: float) -> list[list[float]]:
    return [run for run in late_runs if run[1] and now - run[0] <= max(REMEMBERED, 3 * between_runs)]


def usual_lateness(late_runs: list[list[float]], now: float) -> float:
    """What two runs have seen. One alone counts only while it may be the first of many."""
    repeated = sorted(lateness for _, lateness in late_runs)[-2:-1]
    return max([0.0, *repeated, *(lateness for at, lateness in late_runs if now - at < FRESH)])


def present_of(now: float, latest_event: float, events_per_day: np.ndarray) -> float:
    """A pause no longer than the process's own, such as a weekend, is taken as time that has passed."""
    longest_pause = np.diff(np.flatnonzero(events_per_day[-8 * WEEK :])).max(initial=1)
    return now if now - latest_event <= longest_pause * DAY else latest_event
