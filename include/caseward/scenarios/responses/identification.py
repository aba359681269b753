"""The daily step: rank the scenarios, propose the response, and tell."""

import logging
from dataclasses import dataclass

from caseward.alerts import outbox
from caseward.db.connection import Store, Transaction
from caseward.models import registry
from caseward.monitoring.checks import UNTOLD
from caseward.monitoring.incidents import Incident
from caseward.monitoring.store import open_incidents
from caseward.process import Process
from caseward.scenarios.responses import messages
from caseward.scenarios.responses.actions import end_service, is_ready
from caseward.scenarios.responses.approval import expire_overdue
from caseward.scenarios.responses.holding import update_hold
from caseward.scenarios.responses.proposal import drop_outdated, propose
from caseward.scenarios.responses.ranking import rank
from caseward.scenarios.responses.store import (
    PENDING,
    RANKINGS,
    in_state,
    latest_ranking,
    response_to,
    tie_versions,
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Identified:
    scenario: str | None = None
    verdict: str | None = None
    response_due: bool = False
    """Whether there is an approval to ask for, or a response to carry out."""
    returned: int | None = None
    """The version that took its place back from a simpler model."""


def identify_scenarios(store: Store, process: Process) -> Identified:
    with store.changing(process.name, process.target) as tx:
        if tx.state.clock is None:
            return Identified()
        tie_versions(tx)
        expire_overdue(tx, process)
        returned = end_service(tx, process)
        incident, live = open_incidents(tx).get("drift"), registry.live_deployment(tx)
        if incident and live and not returned and _has_news(tx, process, incident, live.version):
            _identify(tx, process, incident, live.version)
        # Once it has been told, with a ranking or without, its key is taken and this one is dropped.
        if (
            incident
            and not incident.follows
            and (further := messages.about_further_change(process, incident))
        ):
            outbox.raise_alert(tx, further)
        drop_outdated(tx, process)
        update_hold(tx, process)

        due = any(
            is_ready(tx, process, each) if each.state == "approved" else not each.runs
            for each in in_state(tx, *PENDING)
        )
        ranking = latest_ranking(tx, incident.id) if incident else None
        scenario, verdict = (ranking.scenario, ranking.verdict) if ranking else (None, None)
        return Identified(scenario, verdict, due, returned)


def _has_news(tx: Transaction, process: Process, incident: Incident, version: int) -> bool:
    last = latest_ranking(tx, incident.id)
    if last is None:
        return bool(process.described) or UNTOLD in incident.opening_findings
    # Scenarios describe a change from the usual model's cases, not from those of one that stands in.
    if in_state(tx, "serving"):
        return False
    is_new = last.compared["recent"][1] != incident.findings["recent"][1] or last.version != version
    return bool(process.described) and incident.found_at == tx.clock and is_new and last.as_of < tx.clock


def _identify(tx: Transaction, process: Process, incident: Incident, version: int) -> None:
    before = latest_ranking(tx, incident.id)
    ranking = tx.add(RANKINGS, rank(tx, process, incident, version))
    for problem in ranking.problems:
        log.warning("%s: %s", process.name, problem)
    drop_outdated(tx, process)
    proposed = propose(tx, process, ranking)
    response = response_to(tx, incident.id, ranking.scenario)
    for alert in messages.about_ranking(process, incident, before, ranking, response, proposed):
        # Of a drift that another target has told of, only a request for approval is news.
        if not (incident.follows and alert.incident_id):
            outbox.raise_alert(tx, alert)
