"""A process's state at a glance."""

from datetime import datetime, timedelta
from statistics import NormalDist
from typing import Any

import numpy as np

from caseward.cases.history import seconds
from caseward.indicators import indicator_for
from caseward.indicators.aggregate import PeriodFigure, aggregate
from caseward.monitoring.heartbeat import overdue_at
from caseward.monitoring.verdict import Verdict
from caseward.process import Process
from caseward.store import batches, cases, checks, incidents, outbox, quarantine, registry, retrainings
from caseward.store.connection import Transaction

DAY = 86_400
LONGEST_RETRAINING = timedelta(days=1)
PERIOD_DAYS = {"week": 7, "month": 31, "quarter": 92}


def status(tx: Transaction, process: Process) -> dict[str, Any]:
    live, check = registry.live_deployment(tx), checks.latest_check(tx)
    return {
        "process": process.name,
        "predicts": indicator_for(process).describe(),
        "as_of": tx.state.clock,
        "complete_until": tx.state.clock and tx.watermark,
        "events": tx.state.events,
        "cases": tx.state.cases,
        "open_cases": cases.count_open(tx),
        "quarantined": quarantine.count_quarantined(tx),
        "held_batches": batches.count_refused(tx),
        "model": live.version if live else None,
        "pinned": bool(live and live.pinned),
        "unsent_alerts": outbox.count_waiting(tx),
        "webhook_problem": outbox.webhook_problem(tx),
        "open_incidents": [incident.title for incident in incidents.open_incidents(tx).values()],
        "decision": check.decision if check else None,
        "verdicts": [_as_json(verdict) for verdict in check.verdicts] if check else [],
        "forecast": [vars(figure) for figure in forecast(tx, process)],
    }


def stoppages(tx: Transaction, process: Process, now: datetime) -> list[str]:
    """What shows that the DAGs themselves are not running. They cannot raise an alert about it."""
    check, found = checks.latest_check(tx), []
    if check is None:
        return ["no run has yet got as far as checking the triggers; it needs at least one event"]
    if (limit := overdue_at(process.schedule, check.as_of)) and now > limit:
        found.append(
            f"the last run was as of {check.as_of:%Y-%m-%d %H:%M} UTC, "
            f"and the next should have ended by {limit:%Y-%m-%d %H:%M}"
        )
    if number := retrainings.open_retraining_id(tx):
        asked_at = retrainings.get_retraining(tx, number).as_of
        if now - asked_at > LONGEST_RETRAINING:
            found.append(f"the retraining of {asked_at:%Y-%m-%d %H:%M} UTC has not ended; is its DAG paused?")
    return found


def _as_json(verdict: Verdict) -> dict[str, Any]:
    return {name: getattr(verdict, name) for name in ("trigger", "state", "summary", "numbers")}


def forecast(tx: Transaction, process: Process, periods: int = 2) -> list[PeriodFigure]:
    """The aggregate indicator, for the cases that began in each of the latest calendar periods."""
    task, per = indicator_for(process).task, process.predict.aggregate.per
    if tx.state.clock is None or task == "category" or tx.state.labelling != process.labelling:
        return []
    since = tx.clock - timedelta(days=periods * PERIOD_DAYS[per] + 1)
    recent = cases.read_forecasts(tx, since)
    started, known = seconds(recent["started_at"]), recent["outcome"].to_numpy()
    predicted, spread = recent["value"].to_numpy(), None
    if task == "number":
        known = np.where(
            recent["completed_at"].notna(), (seconds(recent["last_event_at"]) - started) / DAY, np.nan
        )
        predicted = predicted + (tx.clock.timestamp() - started) / DAY
        spread = (recent["high"] - recent["low"]).to_numpy() / (
            2 * NormalDist().inv_cdf((1 + process.model.coverage) / 2)
        )
    figures = aggregate(started, known, predicted, per, process.columns.timezone, spread)
    return [figure for figure in figures if figure.start > since.date() + timedelta(days=1)][-periods:]
