"""One lasting change is one incident: it opens, is updated and closes, and raises one alert."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from caseward.alerts.alert import Severity
from caseward.monitoring.verdict import Verdict

CALM = {"silence": timedelta(0), "expectation": timedelta(0), "volume": timedelta(days=7)}
USUAL_CALM = timedelta(days=14)
"""How long nothing must have been found before an incident closes, so that a borderline one stays one."""


@dataclass(frozen=True)
class Incident:
    kind: str
    """The name of the trigger or check that found it."""
    severity: Severity
    title: str
    since: datetime
    """When the change began, as estimated at the opening."""
    opened_at: datetime
    found_at: datetime
    """When it was last found."""
    opening_findings: dict[str, Any]
    findings: dict[str, Any]
    closed_at: datetime | None = None
    acknowledged_by: str | None = None
    acknowledged_at: datetime | None = None
    excuse: str | None = None
    """Why it calls for no retraining."""
    target_id: int | None = None
    """None for one about the feed."""
    follows: int | None = None
    """Another target's incident, which has told of the same drift."""
    ending: str | None = None
    """Why a drift was closed: it is `over`, `absorbed` by the model, or `harmless`."""
    id: int | None = None


def follow(incident: Incident | None, verdict: Verdict | None, as_of: datetime) -> Incident | None:
    """The open incident after a run's verdict, of which there is none once a trigger is switched off."""
    finding = verdict.finding if verdict else None
    if verdict and finding and incident is None:
        data = finding.data
        return Incident(
            verdict.trigger, finding.severity, finding.title, finding.since, as_of, as_of, data, data
        )
    if incident is None:
        return None
    if finding:
        return replace(incident, found_at=as_of, findings=finding.data)
    calm = as_of - incident.found_at >= CALM.get(incident.kind, USUAL_CALM)
    return (
        replace(incident, closed_at=as_of) if not verdict or (verdict.state == "quiet" and calm) else incident
    )
