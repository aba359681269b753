"""Telling a further change from the growing evidence of the one that opened the incident."""

from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np

from caseward.days import FEWEST_CASES, day_of, written
from caseward.monitoring.change_points.evidence import evidence
from caseward.monitoring.drift.finding import finding_of
from caseward.monitoring.drift.monitor import DriftMonitor
from caseward.monitoring.drift.shifts import Comparison, Shift, first_changed_day, overdispersion_of
from caseward.monitoring.incidents import Incident


def changes_told(
    monitor: DriftMonitor,
    found: Comparison,
    importance: dict[str, float],
    incident: Incident | None,
    as_of: datetime,
) -> dict[str, Any]:
    """For the findings: the `topics` that the incident's alerts cover, and its `further` changes.

    A further change is one of a new topic that held steady through the incident, and broke after the
    latest alert. The prediction only follows the rest, and so is never one.
    """
    before = incident.findings if incident else {}
    topics, further = set(before.get("topics", ())), before.get("further", [])
    unknown: dict[str, Shift] = {}
    for shift in found.passed:
        if (
            monitor.features[shift.feature].kind != "prediction"
            and (topic := _topic(monitor, shift)) not in topics
        ):
            unknown.setdefault(topic, shift)
    if incident is None:
        return {"topics": sorted(unknown), "further": []}

    told_at = datetime.fromisoformat(further[-1]["found_at"]) if further else incident.opened_at
    broken = []
    for topic, shift in unknown.items():
        if (day := first_changed_day(monitor, shift)) < day_of(told_at):
            topics.add(topic)
        elif _break(monitor, shift, day_of(incident.since), day) > found.limit:
            topics.add(topic)
            broken.append(shift)
    if broken:
        news = finding_of(monitor, replace(found, shifts=broken), importance)
        change = {
            "found_at": as_of.isoformat(),
            "since": written(day_of(news.since)),
            "title": f"a further {news.title}",
            "details": news.details,
            "severity": news.severity,
        }
        further = [*further, change]
    return {"topics": sorted(topics), "further": further}


def _topic(monitor: DriftMonitor, shift: Shift) -> str:
    """To go missing is another matter than to take other values."""
    subject = monitor.features[shift.feature].subject
    return f"the values of {subject}" if monitor.among[shift.question] else subject


def _break(monitor: DriftMonitor, shift: Shift, since: int, day: int) -> float:
    """How clearly the cases from `day` on differ from the incident's earlier ones."""
    age_slice, pair = shift.age_slice, [shift.question, monitor.among[shift.question]]
    days = np.arange(age_slice.next_day - len(age_slice.recent), age_slice.next_day)
    before = age_slice.recent[(days >= since) & (days < day)][:, pair].sum(axis=0)
    if monitor.days.start >= since:
        before += age_slice.reference[0, pair]
    if before[1] < FEWEST_CASES:
        return 0.0
    after = age_slice.recent[days >= day][:, pair].sum(axis=0)
    [strength] = evidence(*before[:, None], *after[:, None])
    return float(strength / overdispersion_of(age_slice, monitor.among)[shift.question])
