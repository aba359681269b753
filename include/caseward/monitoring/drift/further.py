"""Telling a further change from the growing evidence of the one that opened the incident."""

from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np

from caseward.monitoring.change_points.evidence import evidence
from caseward.monitoring.days import FEWEST_CASES, day_of, written
from caseward.monitoring.drift.finding import finding_of
from caseward.monitoring.drift.shifts import Comparison, Shift, first_changed_day, wander_of
from caseward.monitoring.drift.watch import Watch
from caseward.monitoring.incidents import Incident


def changes_told(
    watch: Watch, found: Comparison, importance: dict[str, float], incident: Incident | None, as_of: datetime
) -> dict[str, Any]:
    """For the findings: the `topics` that the incident's alerts cover, and its `further` changes.

    A further change is one of a new topic that held steady through the incident, and broke after the
    latest alert. The prediction only follows the rest, and so is never one.
    """
    before = incident.findings if incident else {}
    topics, further = set(before.get("topics", ())), before.get("further", [])
    unknown: dict[str, Shift] = {}
    for shift in found.passed:
        if watch.aspects[shift.aspect].kind != "prediction" and (topic := _topic(watch, shift)) not in topics:
            unknown.setdefault(topic, shift)
    if incident is None:
        return {"topics": sorted(unknown), "further": []}

    told_at = datetime.fromisoformat(further[-1]["found_at"]) if further else incident.opened_at
    broken = []
    for topic, shift in unknown.items():
        if (day := first_changed_day(watch, shift)) < day_of(told_at):
            topics.add(topic)
        elif _break(watch, shift, day_of(incident.since), day) > found.limit:
            topics.add(topic)
            broken.append(shift)
    if broken:
        news = finding_of(watch, replace(found, shifts=broken), importance)
        change = {
            "found_at": as_of.isoformat(),
            "since": written(day_of(news.since)),
            "title": f"a further {news.title}",
            "details": news.details,
            "severity": news.severity,
        }
        further = [*further, change]
    return {"topics": sorted(topics), "further": further}


def _topic(watch: Watch, shift: Shift) -> str:
    """To go missing is another matter than to take other values."""
    subject = watch.aspects[shift.aspect].subject
    return f"the values of {subject}" if watch.among[shift.question] else subject


def _break(watch: Watch, shift: Shift, since: int, day: int) -> float:
    """How clearly the cases from `day` on differ from the incident's earlier ones."""
    lens, pair = shift.lens, [shift.question, watch.among[shift.question]]
    days = np.arange(lens.next_day - len(lens.recent), lens.next_day)
    before = lens.recent[(days >= since) & (days < day)][:, pair].sum(axis=0)
    if watch.days.start >= since:
        before += lens.reference[0, pair]
    if before[1] < FEWEST_CASES:
        return 0.0
    after = lens.recent[days >= day][:, pair].sum(axis=0)
    [strength] = evidence(*before[:, None], *after[:, None])
    return float(strength / wander_of(lens, watch.among)[shift.question])
