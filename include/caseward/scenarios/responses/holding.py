"""When a scenario keeps the drift trigger from retraining. The other triggers are not its business."""

from dataclasses import replace
from datetime import timedelta

from caseward.alerts import outbox
from caseward.alerts.alert import Alert
from caseward.db.connection import Transaction
from caseward.monitoring.incidents import Incident
from caseward.monitoring.store import INCIDENTS, open_episodes
from caseward.process import Process
from caseward.scenarios.responses.proposal import scenario_named
from caseward.scenarios.responses.store import (
    PENDING,
    Ranking,
    Response,
    in_state,
    latest_ranking,
    rejected_in,
    response_to,
)

REFUSALS = {"rejected": "was rejected", "expired": "was not approved in time", "undone": "was undone"}
UNANSWERED = timedelta(days=7)
"""No answer is no refusal. After a time-out, the trigger waits this much longer for someone to act."""
REMINDER = timedelta(days=30)


def update_hold(tx: Transaction, process: Process) -> None:
    for episode in open_episodes(tx):
        if ranking := latest_ranking(tx, episode.id):
            tx.update(INCIDENTS, episode, excuse=_excuse(tx, process, episode, ranking))


def _excuse(tx: Transaction, process: Process, incident: Incident, ranking: Ranking) -> str | None:
    if active := in_state(tx, "serving", *PENDING):
        return _under_way(active[0])
    scenario = scenario_named(process, ranking.scenario)
    response = response_to(tx, incident.id, ranking.scenario)
    if not scenario or not response or scenario.name in rejected_in(tx, incident.id):
        return None
    # Where retraining needs approval, the trigger must not do what a person has not allowed.
    if response.action == "retrain" and response.state in REFUSALS:
        return _refusal(tx, process, response)
    if response.state != "done" or ranking.unexplained:
        return None
    if scenario.harmless:
        return f"{scenario.name} explains it, and is harmless"
    if (
        response.action == "fallback"
        and response.until
        and (ranking.as_of < response.until or not ranking.ongoing)
    ):
        return f"{scenario.name} explains it, and is over"
    return None


def _refusal(tx: Transaction, process: Process, response: Response) -> str | None:
    """Whoever is on call hears that it still holds, or that it no longer does."""
    excuse = f"the retraining for {response.scenario} {REFUSALS[response.state]}"
    waited = tx.clock - response.as_of
    alert = Alert(
        f"response {response.id} holds {waited // REMINDER}",
        tx.clock,
        "response",
        "warning",
        f"the drift still starts no retraining, since {excuse}",
        action=f"To retrain after all: caseward retrain {process.in_commands}",
        path=f"/caseward/{process.title}/incidents/{response.incident_id}",
    )
    if response.state == "expired" and waited >= response.timeout + UNANSWERED:
        key, title = f"response {response.id} lapsed", f"the drift may start a retraining again; {excuse}"
        outbox.raise_alert(tx, replace(alert, key=key, severity="info", title=title, action=None))
        return None
    if waited >= REMINDER:
        outbox.raise_alert(tx, alert)
    return excuse


def _under_way(response: Response) -> str:
    if response.state == "serving":
        return f"version {response.version} serves for {response.scenario} until {response.until:%Y-%m-%d}"
    waits_for = "awaits approval" if response.state == "waiting" else "comes first"
    return f"the response to {response.scenario} {waits_for}"
