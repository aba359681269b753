"""When a scenario keeps the drift trigger from retraining. The other triggers are not its business."""

from caseward.monitoring.incidents import Incident
from caseward.process import Process
from caseward.steps.responding.proposal import scenario_named
from caseward.store import identifications, incidents, occurrences, responses
from caseward.store.connection import Transaction
from caseward.store.identifications import Ranking
from caseward.store.responses import Response

REFUSALS = {"rejected": "was rejected", "expired": "was not approved in time", "undone": "was undone"}


def update_hold(tx: Transaction, process: Process) -> None:
    incident = incidents.open_incidents(tx).get("drift")
    if incident and incident.id and (ranking := identifications.latest_ranking(tx, incident.id)):
        incidents.set_excuse(tx, incident.id, _excuse(tx, process, incident, ranking))


def _excuse(tx: Transaction, process: Process, incident: Incident, ranking: Ranking) -> str | None:
    if active := responses.in_state(tx, "serving", *responses.PENDING):
        return _under_way(active[0])
    scenario = scenario_named(process, ranking.scenario)
    response = responses.response_to(tx, incident.id, ranking.scenario)
    if not scenario or not response or scenario.name in occurrences.rejected_in(tx, incident.id):
        return None
    # Where retraining needs approval, the trigger must not do what a person has not allowed.
    if response.action == "retrain" and response.state in REFUSALS:
        return f"the retraining for {scenario.name} {REFUSALS[response.state]}"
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


def _under_way(response: Response) -> str:
    if response.state == "serving":
        return f"version {response.version} serves for {response.scenario} until {response.until:%Y-%m-%d}"
    waits_for = "awaits approval" if response.state == "waiting" else "comes first"
    return f"the response to {response.scenario} {waits_for}"
