"""The watermark: the latest event's time, less the feed's usual lateness.

An event is late by the time from it to the latest event that an earlier run had seen. A backlog
that arrives in order, or a weekly export, is therefore not late.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from caseward.cases.feed import Feed
from caseward.days import DAY, WEEK

NEARLY_ALL_EVENTS = 0.99
MARGIN = 1.1
FEWEST_LATE = 4
LONGEST_LATENESS = 60 * DAY
"""Older events are a backfill, which is not waited for."""
REMEMBERED, FRESH = 5 * WEEK * DAY, 2 * DAY


def lateness_of(times: np.ndarray, latest_before: float) -> list[float]:
    """The greatest delays of one run's cases, but for the last one in a hundred."""
    delays = np.sort(latest_before - times)
    delays = delays[delays <= LONGEST_LATENESS]
    delays = delays[: int(np.ceil(NEARLY_ALL_EVENTS * len(delays)))][-FEWEST_LATE:]
    return (MARGIN * delays[delays > 0]).tolist()


def remembered(late_runs: list[list[float]], now: float, between_runs: float) -> list[list[float]]:
    return [run for run in late_runs if run[1:] and now - run[0] <= max(REMEMBERED, 3 * between_runs)]


def usual_lateness(late_runs: list[list[float]], now: float) -> float:
    """What several cases have shown, in two runs. One run counts only while it may be the first of many."""

    def reached(delays: Iterable[float], times: int) -> float:
        return ([0.0] * times + sorted(delays))[-times]

    repeated = min(
        reached((delay for _, *delays in late_runs for delay in delays), FEWEST_LATE),
        reached((max(delays) for _, *delays in late_runs), 2),
    )
    return max(
        repeated,
        reached((delay for at, *delays in late_runs if now - at < FRESH for delay in delays), FEWEST_LATE),
    )


def longest_pause(events_per_day: np.ndarray) -> int:
    return int(np.diff(np.flatnonzero(events_per_day[-8 * WEEK :])).max(initial=1))


def present_of(feed: Feed, now: float, latest_event: float) -> float:
    """A pause no longer than the process's own, such as a weekend, is taken as time that has passed."""
    return now if now - latest_event <= feed.longest_pause * DAY else latest_event


def carried_forward(feed: Feed, now: float, newest: float | None) -> Feed:
    """The feed at a time after the last run, by the lateness and the pauses that this run knew."""
    if feed.latest_event is None or feed.watermark is None:
        return feed
    latest = max(feed.latest_event, newest or feed.latest_event)
    watermark = feed.watermark + (latest - feed.latest_event)
    return replace(feed, latest_event=latest, watermark=watermark, present=present_of(feed, now, latest))
