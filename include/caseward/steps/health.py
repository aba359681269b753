"""Whether a process needs anyone's attention, and why."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from croniter import croniter

from caseward.alerts.alert import Severity
from caseward.indicators import indicator_for
from caseward.indicators.protocol import Task
from caseward.monitoring.incidents import Incident
from caseward.process import Process
from caseward.store import arrivals, at_risk, batches, incidents, outbox, recent, registry
from caseward.store.connection import Row, Transaction
from caseward.store.registry import Deployment

Level = Literal["critical", "warning", "waiting", "info", "healthy"]
LEVELS: tuple[Level, ...] = ("critical", "warning", "waiting", "info", "healthy")
CRON = {"@quarterly": "0 0 1 */3 *", "@once": None}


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
    if tx.state.clock and is_overdue(process.schedule, tx.clock, now):
        text = f"the last run was for {tx.clock:%Y-%m-%d %H:%M} UTC; the daily DAG may be paused or stuck"
        yield Concern("critical", "runs", text)
    for incident in incidents.open_incidents(tx).values():
        yield Concern(incident.severity, "incident", incident.title, incident)
    if held := batches.count_refused(tx):
        subject = "a delivery was" if held == 1 else f"{held:,} deliveries were"
        yield Concern("warning", "batches", f"{subject} held, so events are missing")
    if problem := outbox.webhook_problem(tx):
        waiting = outbox.count_waiting(tx)
        yield Concern("critical", "slack", f"alerts are not reaching anyone; {waiting:,} unsent. {problem}")


def is_overdue(schedule: str | None, last_run: datetime, now: datetime) -> bool:
    """Whether two runs have come due since the last. One may simply be under way."""
    if not (cron := schedule and CRON.get(schedule, schedule)):
        return False
    due = croniter(cron, last_run)
    due.get_next(datetime)
    return due.get_next(datetime) < now
