"""The page that an alert leads to."""

from collections import defaultdict

import numpy as np
from fastapi import APIRouter, HTTPException, Response

from caseward.alerts import outbox
from caseward.apps.pages import charts
from caseward.apps.pages.paging import PAGE
from caseward.apps.pages.response_views import standing_of
from caseward.apps.pages.views import accuracy_chart
from caseward.apps.pages.visit import Reader
from caseward.cases.store import INSTANT
from caseward.days import day_of
from caseward.db.connection import Transaction
from caseward.db.tables import Between
from caseward.engine.outcomes import decision_of
from caseward.models import registry
from caseward.monitoring.drift.features import FLOW
from caseward.monitoring.drift.store import periods_of
from caseward.monitoring.incidents import Incident
from caseward.monitoring.process_map import ProcessMap, process_map
from caseward.monitoring.store import CHECKS, INCIDENTS
from caseward.process import Process
from caseward.scenarios.responses.store import (
    OCCURRENCES,
    Ranking,
    find_responses,
    latest_ranking,
    scenario_of,
)
from caseward.timeline import facts
from caseward.timeline.facts import OF_THE_LIVE_MODEL, Fact, Kind

MOST_CHARTS = 4
router = APIRouter()


@router.get("/{name}/incidents/{number}")
def incident(visit: Reader, number: int) -> Response:
    with visit.reading() as tx:
        if (found := tx.first(INCIDENTS, id=number)) is None:
            raise HTTPException(404, f"{visit.process.name} has no incident {number}.")
        owner = next((each.name for each in tx.targets if each.id == found.target_id), None)
        if owner and owner in visit.process.targets:
            visit.process, tx = visit.process.with_target(owner), tx.on(owner)
        check = tx.first(CHECKS)
        moves = found.findings.get("moves", [])
        ranking = latest_ranking(tx, number)
        return visit.page(
            "incident",
            incident=found,
            details=next(
                (each["details"] for each in outbox.list_alerts(tx.on(None), None, found.follows or number)),
                [],
            ),
            moves=moves,
            distributions=[
                (move, charts.distributions(**move["chart"])) for move in moves if move["kind"] not in FLOW
            ][:MOST_CHARTS],
            accuracy=accuracy_chart(tx) if found.kind == "accuracy" else None,
            process_map=_process_map(tx, visit.process, found),
            ranking=ranking,
            scenario=scenario_of(tx, number),
            expectations=_expectations(ranking) if ranking else {},
            judged={each.scenario: each for each in tx.find(OCCURRENCES, incident_id=number)},
            responses=[standing_of(tx, each, found) for each in find_responses(tx, incident_id=number)],
            decision=check and decision_of(tx, check),
            verdicts={verdict.trigger: verdict for verdict in check.verdicts} if check else {},
            timeline=_timeline(tx, found),
        )


def _timeline(tx: Transaction, incident: Incident) -> list[Fact]:
    """What was done about it, and to the model while it was open."""
    while_open = Between(incident.opened_at, incident.closed_at and incident.closed_at + INSTANT)
    to_the_model = facts.find(
        tx, PAGE, kind=(*OF_THE_LIVE_MODEL, Kind.RETRAINING_FRUITLESS), as_of=while_open
    )
    return sorted(to_the_model + facts.find(tx, PAGE, incident_id=incident.id), key=lambda each: -each.id)


def _process_map(tx: Transaction, process: Process, incident: Incident) -> ProcessMap | None:
    if incident.kind != "drift" or not registry.live_version(tx):
        return None
    first = day_of(incident.since)
    [periods] = periods_of(tx, process, [range(first, max(day_of(incident.found_at), first) + 1)])
    history = periods.history
    sides = [
        periods.seen.seen & np.isin(history.case_of_row, cases) for cases in (periods.earlier, periods.recent)
    ]
    return process_map(history, *sides) if all(side.any() for side in sides) else None


def _expectations(ranking: Ranking) -> dict[str, charts.Chart]:
    """A chart for each statistic that a scenario speaks of, the likeliest scenario's first."""
    by_subject: dict[str, dict] = defaultdict(dict)
    for entry in ranking.ranking:
        for expected in entry["expectations"]:
            by_subject[expected["subject"]][entry["name"]] = expected
    return {subject: charts.expectations(each, ranking.scenario) for subject, each in by_subject.items()}
