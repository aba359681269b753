"""A process's state at a glance."""

from datetime import timedelta
from statistics import NormalDist
from typing import Any

import numpy as np

from caseward.cases.history import seconds
from caseward.indicators import indicator_for
from caseward.indicators.aggregate import PeriodFigure, aggregate
from caseward.monitoring.verdict import Verdict
from caseward.process import Process
from caseward.store import batches, cases, checks, outbox, quarantine, registry
from caseward.store.connection import Transaction

DAY = 86_400
PERIOD_DAYS = {"week": 7, "month": 31, "quarter": 92}


def status(tx: Transaction, process: Process) -> dict[str, Any]:
    live, check = registry.live_deployment(tx), checks.latest_check(tx)
    return {
        "process": process.name,
        "predicts": indicator_for(process).describe(),
        "as_of": tx.state.clock,
        "events": tx.state.events,
        "cases": tx.state.cases,
        "open_cases": cases.count_open(tx),
        "quarantined": quarantine.count_quarantined(tx),
        "held_batches": batches.count_refused(tx),
        "model": live.version if live else None,
        "pinned": bool(live and live.pinned),
        "unsent_alerts": outbox.count_waiting(tx),
        "webhook_problem": outbox.webhook_problem(tx),
        "decision": check.decision if check else None,
        "verdicts": [_as_json(verdict) for verdict in check.verdicts] if check else [],
        "forecast": [vars(figure) for figure in forecast(tx, process)],
    }


def _as_json(verdict: Verdict) -> dict[str, Any]:
    return {name: getattr(verdict, name) for name in ("trigger", "state", "summary", "numbers")}


def forecast(tx: Transaction, process: Process, periods: int = 2) -> list[PeriodFigure]:
    """The aggregate indicator, for the cases that began in each of the latest calendar periods."""
    task, per = indicator_for(process).task, process.predict.aggregate.per
    if tx.state.clock is None or task == "category" or tx.state.question != process.question:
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
