"""Fires when recent cases differ from the training cases in features, control flow or predictions."""

from caseward.monitoring.situation import Situation
from caseward.monitoring.verdict import Verdict
from caseward.process.monitoring import Drift

MOST_NAMED = 3


def check_drift(settings: Drift, situation: Situation) -> Verdict:
    assert situation.drift is not None
    found = situation.drift.comparison
    if not found.tests:
        return Verdict("drift", "too_little_data", "there is not yet a full week of enough cases to compare")
    numbers = {"tests": found.tests, "strongest": found.strongest, "limit": found.limit}
    moved = [
        *dict.fromkeys(shift.feature.subject for own in situation.drift.shifts.values() for shift in own)
    ]
    if not moved:
        summary = f"nothing new moved clearly, and by enough to matter, in {found.tests:,} tests"
        return Verdict("drift", "quiet", summary, numbers)
    more = f" and {len(moved) - MOST_NAMED:,} more" * (len(moved) > MOST_NAMED)
    return Verdict("drift", "fired", f"{', '.join(moved[:MOST_NAMED])}{more} moved", numbers)
