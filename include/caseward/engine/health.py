"""Whether a process needs anyone's attention, and why."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from caseward.alerts import outbox
from caseward.alerts.alert import Severity
from caseward.alerts.outbox import ALERTS
from caseward.days import time_of
from caseward.db.connection import Transaction
from caseward.db.tables import Between
from caseward.engine import live_scores
from caseward.engine.at_risk import Group, Search, count_groups
from caseward.engine.status import stoppages
from caseward.events.store import batches
from caseward.models import registry
from caseward.models.registry import Deployment
from caseward.monitoring.accuracy.store import Figures
from caseward.monitoring.incidents import Incident
from caseward.monitoring.store import list_incidents
from caseward.process import Process
from caseward.scenarios.responses.approval import expires_at
from caseward.scenarios.responses.store import find_responses, scenario_of
from caseward.targets import indicator_for
from caseward.targets.protocol import Task
from caseward.timeline import facts
from caseward.timeline.facts import NEW_LIVE_VERSION, Kind

Level = Literal["critical", "warning", "waiting", "info", "healthy"]
LEVELS: tuple[Level, ...] = ("critical", "warning", "waiting", "info", "healthy")


@dataclass(frozen=True)
class Concern:
    severity: Severity
    topic: Literal["incident", "runs", "batches", "slack"]
    text: str
    incident: Incident | None = None


@dataclass(frozen=True)
class Health:
    process: Process
    task: Task
    predicts: str
    concerns: list[Concern]
    """The gravest first."""
    last_run: datetime | None
    latest_event: datetime | None
    live: Deployment | None
    live_since: datetime | None
    """When it went live or, if it is pinned, when that was done."""
    measured: Figures | None
    measured_version: int | None
    """Until the live version has outcomes of its own, an earlier one."""
    estimated: Figures | None
    cases: dict[Group, int]

    @property
    def level(self) -> Level:
        levels: list[Level] = [concern.severity for concern in self.concerns]
        return min([*levels, "healthy" if self.live else "waiting"], key=LEVELS.index)


def health(tx: Transaction, process: Process, now: datetime) -> Health:
    indicator = indicator_for(process)
    measured_version, measured = live_scores.measured(tx) or (None, None)
    live = registry.live_deployment(tx)
    kinds = [Kind.PINNED] if live and live.pinned else NEW_LIVE_VERSION
    since = facts.latest(tx, kind=kinds, version=live.version) if live else None
    return Health(
        process,
        indicator.task,
        indicator.describe(),
        sorted(_concerns(tx, process, now), key=lambda concern: LEVELS.index(concern.severity)),
        tx.state.clock,
        time_of(latest) if (latest := tx.state.feed.latest_event) else None,
        live,
        since.at if since else None,
        measured,
        measured_version,
        live_scores.estimated(tx, indicator.task),
        count_groups(tx, process, Search(), ("at_risk", "all")),
    )


def _concerns(tx: Transaction, process: Process, now: datetime) -> Iterator[Concern]:
    for failure in tx.find(ALERTS, 1, kind="failed_task", as_of=Between(tx.state.clock)):
        yield Concern("critical", "runs", f"{failure.title}: {failure.details[0]}")
    if tx.state.clock:
        yield from (Concern("critical", "runs", text) for text in stoppages(tx, process, now))
    for incident in reversed(list_incidents(tx, closed_at=None)):
        yield _of_incident(tx, incident, scenario_of(tx, incident.id))
    if held := batches.count_refused(tx):
        subject = "a delivery was" if held == 1 else f"{held:,} deliveries were"
        yield Concern("warning", "batches", f"{subject} held, so events are missing")
    if problem := outbox.webhook_problem(tx):
        waiting = outbox.count_waiting(tx)
        yield Concern("critical", "slack", f"alerts are not reaching anyone; {waiting:,} unsent. {problem}")


def _of_incident(tx: Transaction, incident: Incident, scenario: str | None) -> Concern:
    """A scenario can make a drift graver or harmless, and the incident's latest alert knows which."""
    severity = next((each["severity"] for each in outbox.list_alerts(tx, 1, incident.id)), incident.severity)
    text = f"drift since {incident.since:%Y-%m-%d}, identified as {scenario}" if scenario else incident.title
    # Someone has it in hand. It asks for attention again only with a response to approve.
    if incident.acknowledged_by:
        severity = "info"
    for response in find_responses(tx, state="waiting", incident_id=incident.id):
        severity = min(severity, "warning", key=LEVELS.index)
        text += f"; the response awaits approval until {expires_at(tx, response):%Y-%m-%d %H:%M} UTC"
    return Concern(severity, "incident", text, incident)
