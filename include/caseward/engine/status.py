"""A process's state at a glance."""

from datetime import datetime, timedelta
from typing import Any

from caseward.alerts import outbox
from caseward.cases.history import seconds
from caseward.cases.store import CASES, count_open, ended_at
from caseward.days import DAY
from caseward.db.connection import Transaction
from caseward.db.tables import Between
from caseward.engine.outcomes import decision_of, outcome_of, retraining_of
from caseward.engine.schedule import overdue_at, timezone_of
from caseward.events.store import batches, quarantine
from caseward.models import registry
from caseward.models.predictions import PREDICTIONS, latest_scoring
from caseward.models.retrainings import open_retraining
from caseward.monitoring.accuracy.review import review
from caseward.monitoring.store import CHECKS, list_incidents
from caseward.monitoring.verdict import Verdict
from caseward.process import Process
from caseward.targets import indicator_for
from caseward.targets.aggregate import PeriodFigure, aggregate, mean_and_spread
from caseward.timeline import facts
from caseward.timeline.facts import NEWS, Fact
from caseward.timeline.wording import words

LONGEST_RETRAINING = timedelta(days=1)
LATEST_FACTS = 5
PERIOD_DAYS = {"week": 7, "month": 31, "quarter": 92}


def status(tx: Transaction, process: Process) -> dict[str, Any]:
    live, check = registry.live_deployment(tx), tx.first(CHECKS)
    retraining = retraining_of(tx, check) if check else None
    reviewed = review(tx, process)
    return {
        "process": process.name,
        "target": process.target,
        "predicts": indicator_for(process).describe(),
        "as_of": tx.state.clock,
        "complete_until": tx.state.clock and tx.watermark,
        "events": tx.target.events,
        "cases": tx.target.cases,
        "open_cases": count_open(tx),
        "quarantined": quarantine.count_quarantined(tx),
        "held_batches": batches.count_refused(tx),
        "model": live.version if live else None,
        "pinned": bool(live and live.pinned),
        "unsent_alerts": outbox.count_waiting(tx),
        "webhook_problem": outbox.webhook_problem(tx),
        "open_incidents": [incident.title for incident in reversed(list_incidents(tx, closed_at=None))],
        "decision": decision_of(tx, check) if check else None,
        "retraining": outcome_of(tx, retraining) if retraining else None,
        "verdicts": [_as_json(verdict) for verdict in check.verdicts] if check else [],
        "review": reviewed and vars(reviewed) | {"words": reviewed.in_words()},
        "forecast": [vars(figure) for figure in forecast(tx, process)],
        "timeline": [_told(fact) for fact in facts.find(tx, LATEST_FACTS, kind=NEWS)],
    }


def stoppages(tx: Transaction, process: Process, now: datetime) -> list[str]:
    """What shows that the DAGs themselves are not running. They cannot raise an alert about it."""
    check, found = tx.first(CHECKS), []
    if check is None:
        return ["no run has yet got as far as checking the triggers; it needs at least one event"]
    if (limit := overdue_at(process.schedule, check.as_of, timezone_of(tx))) and now > limit:
        found.append(
            f"the last run was as of {check.as_of:%Y-%m-%d %H:%M} UTC, "
            f"and the next should have ended by {limit:%Y-%m-%d %H:%M}"
        )
    if retraining := open_retraining(tx):
        asked_at = retraining.as_of
        if now - asked_at > LONGEST_RETRAINING:
            found.append(f"the retraining of {asked_at:%Y-%m-%d %H:%M} UTC has not ended; is its DAG paused?")
    return found


def _told(fact: Fact) -> dict[str, Any]:
    return {name: getattr(fact, name) for name in ("at", "kind", "actor", "version")} | {"what": words(fact)}


def _as_json(verdict: Verdict) -> dict[str, Any]:
    return {name: getattr(verdict, name) for name in ("trigger", "state", "summary", "numbers")}


def forecast(tx: Transaction, process: Process, periods: int = 2) -> list[PeriodFigure]:
    """The aggregate indicator, for the cases that began in each of the latest calendar periods."""
    task, per = indicator_for(process).task, process.predict.aggregate.per
    if tx.state.clock is None or task == "multiclass" or tx.target.labelling != process.labelling:
        return []
    since = tx.clock - timedelta(days=periods * PERIOD_DAYS[per] + 1)
    made = tx.read(PREDICTIONS, "case_id", "value", "low", "high", scoring_id=latest_scoring(tx))
    recent = tx.read(CASES, started_at=Between(since)).merge(made, how="left", on="case_id")
    started, known = seconds(recent["started_at"]), recent["outcome"].to_numpy(float)
    predicted, spread = recent["value"].to_numpy(), None
    if task == "regression":
        known = (ended_at(recent, process) - started) / DAY
        predicted, spread = mean_and_spread(recent, process.model.coverage)
        predicted += (tx.clock.timestamp() - started) / DAY
    figures = aggregate(started, known, predicted, per, process.columns.timezone, spread)
    return [figure for figure in figures if figure.start > since.date() + timedelta(days=1)][-periods:]
