"""A drift incident is an episode: one change, with its own start. Changes that overlap are kept apart.

An episode has `topics`, the things that moved in it. It ends when they move no more, when the model has
learned them, or when the outcomes show that they do no harm.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np

from caseward.days import FEWEST_CASES, day_of
from caseward.monitoring.change_points.g_test import g_test
from caseward.monitoring.drift.features import COLUMNS, THEN
from caseward.monitoring.drift.monitor import DriftMonitor
from caseward.monitoring.drift.shifts import Comparison, Shift, first_changed_day, overdispersion
from caseward.monitoring.incidents import Incident
from caseward.monitoring.observations import COUNT, WAIT

Ending = Literal["over", "absorbed", "harmless"]
MISSING = "missing "


@dataclass(frozen=True)
class Drift:
    """Today's tests, with the shifts by their open episode's id. Those under None are a new change."""

    monitor: DriftMonitor
    comparison: Comparison
    shifts: dict[int | None, list[Shift]]


def topic_of(monitor: DriftMonitor, shift: Shift) -> str:
    """To go missing is another matter than to take other values."""
    is_missing = shift.feature.kind in COLUMNS and not monitor.counters.is_level[shift.counter]
    return MISSING * is_missing + shift.feature.term


def features_behind(topics: Iterable[str]) -> set[str]:
    """The columns and activities. A step that is waited for longer has also occurred less often so far."""
    bare = (topic.removeprefix(MISSING).removeprefix(WAIT).removeprefix(COUNT) for topic in topics)
    return {name for each in bare for name in each.split(THEN)}


def features_in(episode: Incident) -> set[str]:
    return features_behind(episode.findings.get("topics", ()))


def sort_shifts(
    monitor: DriftMonitor, found: Comparison, episodes: Sequence[Incident], settled: Sequence[Incident]
) -> Drift:
    """`settled` are closed episodes whose traces are no news. The prediction only follows the rest."""
    by_topic = defaultdict(list)
    for shift in found.passed:
        by_topic[topic_of(monitor, shift)].append(shift)
    following = by_topic.pop("prediction", [])
    shifts: dict[int | None, list[Shift]] = defaultdict(list)
    for topic, own in by_topic.items():
        day = first_changed_day(monitor, own[0])

        def is_apart(episode: Incident, shift: Shift = own[0], day: int = day) -> bool:
            return (
                day >= day_of(episode.opened_at) and _break(monitor, shift, episode.since, day) > found.limit
            )

        if owners := [each for each in episodes if topic in each.findings.get("topics", ())]:
            shifts[owners[0].id] += own
        elif any(topic in each.findings.get("topics", ()) and not is_apart(each) for each in settled):
            continue
        elif earlier := [each for each in episodes if day < day_of(each.opened_at)]:
            shifts[min(earlier, key=lambda each: abs(day_of(each.since) - day)).id] += own
        elif not episodes or is_apart(max(episodes, key=lambda each: each.since)):
            shifts[None] += own
    if following and (shifts or episodes or not (by_topic or settled)):
        shifts[next(iter(shifts), episodes[0].id if episodes else None)] += following
    return Drift(
        monitor, found, {key: sorted(own, key=lambda each: -each.strength) for key, own in shifts.items()}
    )


def _break(monitor: DriftMonitor, shift: Shift, since: datetime, day: int) -> float:
    """How clearly the cases from `day` on differ from an episode's earlier ones."""
    age_slice, first = shift.age_slice, day_of(since)
    days = np.arange(age_slice.next_day - len(age_slice.recent), age_slice.next_day)
    old, new = (age_slice.recent[rows].sum(axis=0) for rows in ((days >= first) & (days < day), days >= day))
    if monitor.days.start >= first:
        old += age_slice.reference.hits
    before, after = map(monitor.counters.proportions, (old, new))
    if before.trials[shift.counter] < FEWEST_CASES:
        return 0.0
    return float((g_test(before, after) / overdispersion(monitor, age_slice))[shift.counter])
