"""The daily step: look for the scenarios, rank them, propose the response, and tell."""

import logging
from dataclasses import dataclass
from typing import get_args

from caseward.alerts import outbox
from caseward.alerts.alert import Severity
from caseward.days import day_of, written
from caseward.db.connection import Store, Transaction
from caseward.models import registry
from caseward.models.registry import Version
from caseward.models.serving import load_model
from caseward.monitoring.checks import lineage_of
from caseward.monitoring.incidents import Incident
from caseward.monitoring.store import INCIDENTS, open_episodes
from caseward.process import Process
from caseward.scenarios.responses import messages
from caseward.scenarios.responses.actions import end_service, is_ready
from caseward.scenarios.responses.approval import expire_overdue
from caseward.scenarios.responses.comparing import LAST_SIGN, NAMED
from caseward.scenarios.responses.holding import update_hold
from caseward.scenarios.responses.proposal import drop_outdated, propose
from caseward.scenarios.responses.ranking import rank
from caseward.scenarios.responses.sighting import look_for_scenarios
from caseward.scenarios.responses.store import (
    PENDING,
    RANKINGS,
    Ranking,
    in_state,
    latest_ranking,
    response_to,
    tie_versions,
)

log = logging.getLogger(__name__)
SEVERITIES = get_args(Severity)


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
        if (live := registry.live_version(tx)) and process.update.triggers.drift and not returned:
            _rank_episodes(tx, process, live)
        drop_outdated(tx, process)
        update_hold(tx, process)

        due = any(
            is_ready(tx, process, each) if each.state == "approved" else not each.runs
            for each in in_state(tx, *PENDING)
        )
        rankings = [ranking for each in open_episodes(tx) if (ranking := latest_ranking(tx, each.id))]
        ranking = min(rankings, key=lambda each: (not each.scenario, each.fading), default=None)
        scenario, verdict = (ranking.scenario, ranking.verdict) if ranking else (None, None)
        return Identified(scenario, verdict, due, returned)


def _rank_episodes(tx: Transaction, process: Process, live: Version) -> None:
    if not process.described:
        return
    look_for_scenarios(tx, process, live)
    for episode in reversed(open_episodes(tx)):
        last = latest_ranking(tx, episode.id)
        # A named event is followed by its own cases, whether or not the general tests see it.
        is_live = episode.found_at == tx.clock or bool(last and last.scenario and not last.fading)
        if last is None or (is_live and last.compared["recent"][1] != written(day_of(tx.watermark))):
            _identify(tx, process, episode, last, live)


def _identify(
    tx: Transaction, process: Process, episode: Incident, before: Ranking | None, live: Version
) -> None:
    ranking = tx.add(RANKINGS, rank(tx, process, episode, live.version))
    for problem in ranking.problems:
        log.warning("%s: %s", process.name, problem)
    if ranking.scenario and (ranking.ongoing or NAMED not in episode.findings):
        findings = episode.findings | {NAMED: ranking.scenario, LAST_SIGN: day_of(tx.watermark)}
        is_learned = lineage_of(tx, live, load_model(tx, live)).caught_up(episode.since)
        tx.update(
            INCIDENTS, episode, findings=findings, found_at=episode.found_at if is_learned else tx.clock
        )
    drop_outdated(tx, process)
    proposed = propose(tx, process, ranking)
    response = response_to(tx, episode.id, ranking.scenario)
    for alert in messages.about_ranking(process, episode, before, ranking, response, proposed):
        if SEVERITIES.index(alert.severity) > SEVERITIES.index(episode.severity):
            tx.update(INCIDENTS, episode, severity=alert.severity)
        # Of a drift that another target has told of, only a request for approval is news.
        if not (episode.follows and alert.incident_id):
            outbox.raise_alert(tx, alert)
