"""Whether a process needs anyone's attention, and why."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from caseward.alerts.alert import Severity
from caseward.indicators import indicator_for
from caseward.indicators.protocol import Task
from caseward.monitoring.incidents import Incident
from caseward.process import Process
from caseward.steps.status import stoppages
from caseward.store import arrivals, at_risk, batches, incidents, outbox, recent, registry, responses
from caseward.store.connection import Row, Transaction
from caseward.store.registry import Deployment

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
    measured: Row | None
    estimated: Row | None
    cases: dict[at_risk.Group, int]

    @property
    def level(self) -> Level:
        levels: list[Level] = [concern.severity for concern in self.concerns]
        return min([*levels, "healthy" if self.live else "waiting"], key=LEVELS.index)


def health(tx: Transaction, process: Process, now: datetime) -> Health:
    indicator = indicator_for(process)
    return Health(
        process,
        indicator.task,
        indicator.describe(),
        sorted(_concerns(tx, process, now), key=lambda concern: LEVELS.index(concern.severity)),
        tx.state.clock,
        arrivals.log_span(tx)[1],
        registry.live_deployment(tx),
        recent.accuracy(tx, "measured"),
        recent.accuracy(tx, "estimated"),
        at_risk.count_groups(tx),
    )


def _concerns(tx: Transaction, process: Process, now: datetime) -> Iterator[Concern]:
    if failure := recent.failure_since_last_run(tx):
        yield Concern("critical", "runs", f"{failure['title']}: {failure['details'][0]}")
    if tx.state.clock:
        yield from (Concern("critical", "runs", text) for text in stoppages(tx, process, now))
    scenarios = recent.scenarios(tx)
    for incident in incidents.open_incidents(tx).values():
        yield _of_incident(tx, incident, scenarios.get(incident.id))
    if held := batches.count_refused(tx):
        subject = "a delivery was" if held == 1 else f"{held:,} deliveries were"
        yield Concern("warning", "batches", f"{subject} held, so events are missing")
    if problem := outbox.webhook_problem(tx):
        waiting = outbox.count_waiting(tx)
        yield Concern("critical", "slack", f"alerts are not reaching anyone; {waiting:,} unsent. {problem}")


def _of_incident(tx: Transaction, incident: Incident, scenario: str | None) -> Concern:
    """A scenario can make a drift graver or harmless, and the incident's latest alert knows which."""
    severity = recent.alerted_severity(tx, incident.id) or incident.severity
    text = f"drift since {incident.since:%Y-%m-%d}, identified as {scenario}" if scenario else incident.title
    if any(each.incident_id == incident.id for each in responses.in_state(tx, "waiting")):
        severity, text = min(severity, "warning", key=LEVELS.index), f"{text}; the response awaits approval"
    return Concern(severity, "incident", text, incident)
