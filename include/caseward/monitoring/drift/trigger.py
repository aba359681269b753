"""Fires when recent cases differ from the training cases in features, control flow or predictions."""

from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np

from caseward.days import FEWEST_CASES, day_of, written
from caseward.monitoring.change_points.g_test import g_test
from caseward.monitoring.drift.finding import finding_of
from caseward.monitoring.drift.monitor import DriftMonitor
from caseward.monitoring.drift.shifts import Comparison, Shift, compare, first_changed_day, overdispersion
from caseward.monitoring.situation import Situation
from caseward.monitoring.verdict import Verdict
from caseward.process.monitoring import Drift


def check_drift(settings: Drift, situation: Situation) -> Verdict:
    assert situation.monitor is not None
    found = compare(situation.monitor, situation.false_alarm)
    if not found.tests:
        return Verdict("drift", "too_little_data", "there is not yet a full week of enough cases to compare")
    numbers = {"tests": found.tests, "strongest": found.strongest, "limit": found.limit}
    if not found.shifts:
        summary = f"nothing moved clearly, and by enough to matter, in {found.tests:,} tests"
        return Verdict("drift", "quiet", summary, numbers)
    finding = finding_of(situation.monitor, found, situation.importance)
    told = _changes_told(situation.monitor, found, situation)
    finding = replace(finding, data=finding.data | told)
    return Verdict("drift", "fired", finding.data["moves"][0]["words"], numbers, finding)


def _changes_told(monitor: DriftMonitor, found: Comparison, situation: Situation) -> dict[str, Any]:
    """For the findings: the `topics` that the incident's alerts cover, and its `further` changes.

    A further change is one of a new topic that held steady through the incident, and broke after the
    latest alert. The prediction only follows the rest, and so is never one.
    """
    incident = situation.open_drift
    before = incident.findings if incident else {}
    topics, further = set(before.get("topics", ())), before.get("further", [])
    unknown: dict[str, Shift] = {}
    for shift in found.passed:
        if shift.feature.kind != "prediction" and (topic := _topic(monitor, shift)) not in topics:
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
        news = finding_of(monitor, replace(found, shifts=broken), situation.importance)
        change = {
            "found_at": situation.as_of.isoformat(),
            "since": written(day_of(news.since)),
            "title": f"a further {news.title}",
            "details": news.details,
            "severity": news.severity,
        }
        further = [*further, change]
    return {"topics": sorted(topics), "further": further}


def _topic(monitor: DriftMonitor, shift: Shift) -> str:
    """To go missing is another matter than to take other values."""
    subject = shift.feature.subject
    return f"the values of {subject}" if monitor.counters.is_level[shift.counter] else subject


def _break(monitor: DriftMonitor, shift: Shift, since: int, day: int) -> float:
    """How clearly the cases from `day` on differ from the incident's earlier ones."""
    age_slice = shift.age_slice
    days = np.arange(age_slice.next_day - len(age_slice.recent), age_slice.next_day)
    old, new = (age_slice.recent[rows].sum(axis=0) for rows in ((days >= since) & (days < day), days >= day))
    if monitor.days.start >= since:
        old += age_slice.reference.hits
    before, after = map(monitor.counters.proportions, (old, new))
    if before.trials[shift.counter] < FEWEST_CASES:
        return 0.0
    return float((g_test(before, after) / overdispersion(monitor, age_slice))[shift.counter])
