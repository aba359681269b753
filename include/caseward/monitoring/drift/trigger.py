"""Fires when recent cases differ from the training cases in features, control flow or predictions."""

from dataclasses import replace

from caseward.monitoring.drift.finding import finding_of
from caseward.monitoring.drift.further import changes_told
from caseward.monitoring.drift.shifts import compare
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
    told = changes_told(situation.monitor, found, situation.importance, situation.open_drift, situation.as_of)
    finding = replace(finding, data=finding.data | told)
    return Verdict("drift", "fired", finding.data["moves"][0]["words"], numbers, finding)
