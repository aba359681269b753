"""The alerts about a drift's scenarios, and about what became of a response."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from caseward.alerts.alert import Alert, Section, Severity
from caseward.monitoring.drift.keeping import alert_of
from caseward.monitoring.incidents import Incident
from caseward.process import Process
from caseward.process.spans import format_span
from caseward.scenarios.identification import likelihood
from caseward.scenarios.responses.store import PENDING, Ranking, Response

MOST_SCENARIOS, MOST_MOVES = 5, 8
ACTIONS = {
    "none": "none, it is harmless",
    "retrain": "retrain",
    "reactivate": "reactivate an earlier version",
    "fallback": "fall back on a simpler model",
    "call": "call the team's own function",
    "start_dag": "start another DAG",
}
MODES = {"notify": "by hand", "ask": "once approved", "auto": "at once"}
TRIGGERS_DECIDE = "The triggers decide on a retraining as usual."


def about_ranking(
    process: Process,
    incident: Incident,
    before: Ranking | None,
    ranking: Ranking,
    response: Response | None,
    proposed: bool,
) -> Iterator[Alert]:
    """The incident's own alert at first. After that, only a conclusion that it has not had before."""
    harmless = bool(response and response.action == "none")
    since = f"drift since {ranking.since:%Y-%m-%d}"
    title = f"{since}, identified as {ranking.scenario}" if ranking.scenario else incident.title
    if harmless:
        title += ", but something else moved too" if ranking.unexplained else ", which is harmless"
    told = alert_of(process, incident)
    moves = (
        told.details
        if incident.findings["moves"]
        else [*(f"{move['words']}." for move in ranking.moved[:3]), *told.details]
    )
    alert = replace(
        told,
        as_of=ranking.as_of,
        severity=_severity(incident, ranking, response),
        title=title,
        details=[*moves, ranking.verdict],
        sections=list(_sections(ranking)),
        action=_next_step(process, ranking, response) or told.action or TRIGGERS_DECIDE,
        scenario=ranking.scenario,
        routine=told.routine and not (ranking.scenario or ranking.problems),
    )
    if before is None:
        yield alert
        return

    later = replace(alert, kind="scenario", routine=False)
    if proposed and response and response.state in PENDING:
        # Someone must hear of this even if the incident has been acknowledged.
        path = _page(process, incident.id)
        yield replace(later, key=f"response {response.id}", incident_id=None, path=path)
    elif ranking.scenario != before.scenario or (harmless and ranking.unexplained and not before.unexplained):
        key = f"{alert.key} {ranking.scenario} {harmless and bool(ranking.unexplained)}"
        title = title if ranking.scenario else f"the {since} no longer fits {before.scenario}"
        yield replace(later, key=key, title=title)
    elif set(ranking.problems) - set(before.problems):
        yield replace(
            later, key=f"{alert.key} problems", title="a scenario could not be judged", scenario=None
        )


def about_response(process: Process, response: Response, as_of: datetime) -> Alert:
    ran = response.state in ("serving", "done", "undone")
    details = [f"The plan: {response.plan}.", response.evidence]
    if ran and response.mode == "ask" and response.answered_by:
        details.append(f"Approved by {response.answered_by}.")
    action = None
    if response.state == "serving":
        returns = f"Version {response.replaced} returns on {response.until:%Y-%m-%d}. "
        action = (
            returns * (response.action == "fallback") + f"To undo it: {_command(process, 'undo', response)}"
        )
    elif response.state in ("expired", "rejected") and response.action == "retrain":
        how_long = " for a week" * (response.state == "expired")
        action = f"This drift starts no retraining{how_long}. "
        action += f"To retrain now: caseward retrain {process.in_commands}"
    elif not ran:
        action = TRIGGERS_DECIDE
    return Alert(
        f"response {response.id} {response.state}",
        as_of,
        "response",
        "warning" if response.state in ("expired", "cancelled") else "info",
        f"the response to {response.scenario}{'' if ran else ' did not run'}: {response.result}",
        details,
        action=action,
        path=_page(process, response.incident_id),
    )


def evidence_of(entry: dict[str, Any]) -> str:
    return f"{entry['name']} is {likelihood(entry['posterior'])}, against all other causes and none."


def _severity(incident: Incident, ranking: Ranking, response: Response | None) -> Severity:
    if response and response.action == "none" and not ranking.unexplained:
        return "info"
    entry = ranking.entry(ranking.scenario) if ranking.scenario else None
    if entry and entry["scenario"]["understanding"]["severity"] == "high":
        return "critical"
    return "warning" if ranking.scenario else incident.severity


def _sections(ranking: Ranking) -> Iterator[Section]:
    if not ranking.scenario and ranking.moved:
        yield Section("What moved", [move["words"] for move in ranking.moved[:MOST_MOVES]])
    for place, entry in enumerate(ranking.ranking[:MOST_SCENARIOS], start=1):
        scenario = entry["scenario"]
        facts = [scenario["description"], _understanding(scenario), _response(scenario)]
        yield Section(f"{place}. {entry['name']}: {likelihood(entry['posterior'])}", facts)
    if others := ranking.compared.get("others"):
        yield Section(f"Something else, or nothing: {likelihood(sum(others.values()))}")
    if ranking.unexplained:
        yield Section(f"Not explained by {ranking.scenario}", ranking.unexplained[:MOST_MOVES])
    if ranking.problems:
        yield Section("Could not be judged", ranking.problems)


def _understanding(scenario: dict[str, Any]) -> str:
    known = scenario["understanding"]
    parts = [
        known["severity"] and f"{known['severity']} severity",
        known["transition"],
        known["duration"] and f"lasts {known['duration']}",
        {True: "recurring", False: "not recurring", None: None}[known["recurring"]],
        f"{known['likelihood']} likelihood",
    ]
    return f"Understanding: {', '.join(filter(None, parts))}."


def _response(scenario: dict[str, Any]) -> str:
    if not (response := scenario["response"]):
        return "Response: none is given."
    mode = "" if response["action"] == "none" else f", {MODES[response['mode']]}"
    return f"Response: {ACTIONS[response['action']]}{mode}."


def _next_step(process: Process, ranking: Ranking, response: Response | None) -> str | None:
    if response is None and ranking.scenario:
        return f"Check whether it is so, and confirm or reject it on the incident's page. {TRIGGERS_DECIDE}"
    if response is None or (response.action == "none" and (ranking.unexplained or response.state != "done")):
        return None
    match response.state:
        case "done" if response.action == "none":
            return "Nothing is retrained for this drift. Accuracy and the calendar can still ask for it."
        case "waiting":
            return (
                f"Awaiting approval for {format_span(response.timeout)}: {response.plan}. Answer under "
                f"Required Actions in Airflow, or run: {_command(process, 'approve', response)}"
            )
        case "approved":
            when = ", as soon as enough of their outcomes are known" * (response.action == "retrain")
            return f"Caseward will {response.plan}{when}. To undo it: {_command(process, 'undo', response)}"
        case "notified":
            return f"The scenario advises: {response.plan}. Nothing was done. {TRIGGERS_DECIDE}"
        case "cancelled":
            return f"Caseward cannot {response.plan}: {response.result}. {TRIGGERS_DECIDE}"
    return f"Its response was to {response.plan}: {response.result}."


def _page(process: Process, incident_id: int | None) -> str:
    return f"/caseward/{process.title}/incidents/{incident_id}"


def _command(process: Process, verb: str, response: Response) -> str:
    return f"caseward responses {verb} {process.in_commands} {response.id}"
