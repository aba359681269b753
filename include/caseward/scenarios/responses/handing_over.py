"""Responses that are the team's own: a function to call, or a DAG to start. Neither changes the model."""

import logging
from typing import Any

from caseward import user_code
from caseward.db.connection import Transaction
from caseward.process import Process
from caseward.scenarios.responses.proposal import close, scenario_named
from caseward.scenarios.responses.store import RESPONSES, Response

log = logging.getLogger(__name__)


def hand_over(tx: Transaction, process: Process, response: Response, in_airflow: bool) -> None:
    scenario = scenario_named(process, response.scenario)
    assert scenario and scenario.response
    code = scenario.response.function
    if tx.is_backtest:
        close(tx, process, response, "cancelled", "a backtest acts on nothing outside itself")
    elif code:
        try:
            with user_code.blamed_on(code.use):
                said = user_code.load(code.use)(code.parameters, facts_of(process, response))
            close(tx, process, response, "done", str(said or f"{code.use} was called")[:1000])
        except user_code.UserCodeError as fault:
            log.warning("%s", fault)
            close(tx, process, response, "cancelled", fault.discreet)
    elif in_airflow:
        close(tx, process, response, "done", f"Airflow is asked to start {scenario.response.dag}")
    else:
        tx.update(RESPONSES, response, result="it waits for the next daily run in Airflow")


def facts_of(process: Process, response: Response) -> dict[str, Any]:
    """What the function is handed, and the `conf` of the DAG's run."""
    return {
        "process": process.name,
        "target": process.target,
        "scenario": response.scenario,
        "incident": response.incident_id,
        "response": response.id,
        "evidence": response.evidence,
        "approved_by": response.answered_by,
        "as_of": response.as_of.isoformat(),
    }


def dag_to_start(process: Process, response: Response) -> str | None:
    scenario = scenario_named(process, response.scenario)
    return scenario.response.dag if scenario and scenario.response and response.state == "done" else None
