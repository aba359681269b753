"""Proposing a scenario's response, and checking that a proposed one still makes sense."""

from datetime import timedelta

from caseward.alerts import outbox
from caseward.db.connection import Transaction
from caseward.models import registry
from caseward.monitoring.store import INCIDENTS
from caseward.process import Process
from caseward.process.scenarios import Scenario
from caseward.process.spans import format_span
from caseward.scenarios.responses import messages
from caseward.scenarios.responses.store import (
    PENDING,
    RANKINGS,
    RESPONSES,
    Ranking,
    Response,
    State,
    in_state,
    latest_ranking,
    rejected_in,
    response_to,
    tied_versions,
)

FIRST_STATE: dict[str, State] = {"notify": "notified", "ask": "waiting", "auto": "approved"}
UNSEEN = timedelta(days=7)


def scenario_named(process: Process, name: str | None) -> Scenario | None:
    return next((scenario for scenario in process.described if scenario.name == name), None)


def propose(tx: Transaction, process: Process, ranking: Ranking) -> bool:
    """Whether the identified scenario has a response that is new in this incident."""
    scenario = scenario_named(process, ranking.scenario)
    if not scenario or not scenario.response or ranking.fading:
        return False
    if response_to(tx, ranking.incident_id, scenario.name):
        return False
    wanted, entry = scenario.response, ranking.entry(scenario.name)
    assert entry and ranking.id
    version = _to_reactivate(tx, scenario)
    response = Response(
        incident_id=ranking.incident_id,
        identification_id=ranking.id,
        as_of=tx.clock,
        scenario=scenario.name,
        action=wanted.action,
        mode=wanted.mode,
        plan=_plan(scenario, ranking, version),
        evidence=messages.evidence_of(entry),
        timeout=wanted.timeout,
        # Doing nothing needs nobody's approval.
        state="done" if scenario.harmless else FIRST_STATE[wanted.mode],
        version=version,
        replaced=ranking.version,
    )
    if response.state == "approved":
        response.answered_by, response.answered_at = "caseward", tx.clock
    if response.state in PENDING and (reason := _obstacle(tx, response, ranking)):
        response.state, response.result = "cancelled", reason
    tx.add(RESPONSES, response)
    return True


def drop_outdated(tx: Transaction, process: Process) -> None:
    """Ends each response that has not yet run and should not run any more."""
    for response in in_state(tx, *PENDING):
        ranking = tx.first(RANKINGS, id=response.identification_id)
        assert ranking is not None
        if reason := _lost_ground(tx, process, response):
            close(tx, process, response, "withdrawn", reason)
        elif reason := _obstacle(tx, response, ranking):
            close(tx, process, response, "cancelled", reason)


def close(tx: Transaction, process: Process, response: Response, state: State, result: str) -> None:
    response.state, response.result = state, result
    tx.update(RESPONSES, response)
    outbox.raise_alert(tx, messages.about_response(process, response, tx.clock))


def _to_reactivate(tx: Transaction, scenario: Scenario) -> int | None:
    if not scenario.response or scenario.response.action != "reactivate":
        return None
    return scenario.response.version or tied_versions(tx).get(scenario.name)


def _plan(scenario: Scenario, ranking: Ranking, version: int | None) -> str:
    assert scenario.response is not None
    return {
        "none": "start no retraining for this drift",
        "retrain": f"retrain on the cases since {ranking.since:%Y-%m-%d}",
        "reactivate": f"put {f'version {version}' if version else 'an earlier version'} live again",
        "fallback": f"fall back on a simpler model for {format_span(scenario.fallback_duration)}",
        "call": f"call {scenario.response.function and scenario.response.function.use}",
        "start_dag": f"start the DAG {scenario.response.dag}",
    }[scenario.response.action]


def _lost_ground(tx: Transaction, process: Process, response: Response) -> str | None:
    scenario, incident = (
        scenario_named(process, response.scenario),
        tx.first(INCIDENTS, id=response.incident_id),
    )
    if not scenario or not scenario.response or scenario.response.action != response.action:
        return "the scenario file no longer asks for it"
    # An incident outlasts its drift by two weeks, in which nothing is ranked.
    if not incident or incident.closed_at or tx.clock - incident.found_at >= UNSEEN:
        return "the drift is over"
    if response.scenario in rejected_in(tx, incident.id):
        return "the scenario was rejected"
    latest = latest_ranking(tx, incident.id)
    if not latest or latest.scenario != response.scenario or latest.fading:
        return "the latest cases no longer fit the scenario"
    return None


def _obstacle(tx: Transaction, response: Response, ranking: Ranking) -> str | None:
    if response.action in ("call", "start_dag"):
        return None
    deployment, live = registry.live_deployment(tx), registry.live_version(tx)
    if not deployment or not live:
        return "no model is live"
    if deployment.pinned:
        return f"version {live.version} is pinned"
    # A routine retraining on older cases changes nothing that the response was judged on.
    routine = live.parent == response.replaced and live.as_of >= response.as_of
    if live.version != response.replaced and not (routine and live.newest_case_at < ranking.since):
        return f"version {live.version} has gone live since it was proposed"
    if response.action != "reactivate":
        return None
    if response.version is None:
        return "no version is tied to the scenario yet; confirm this occurrence, and one will be"
    if response.version == live.version:
        return f"version {live.version} is live already"
    return None if registry.find_version(tx, response.version) else f"there is no version {response.version}"
