"""The page that an alert leads to."""

from collections import defaultdict

import numpy as np
from fastapi import APIRouter, HTTPException, Response

from caseward.alerts import outbox
from caseward.apps.pages import charts
from caseward.apps.pages.paging import PAGE
from caseward.apps.pages.views import accuracy_chart
from caseward.apps.pages.visit import Reader
from caseward.days import day_of
from caseward.db.connection import Transaction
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
from caseward.scenarios.responses.undoing import can_undo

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
        check, until = tx.first(CHECKS), found.closed_at or tx.clock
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
            responses=[(each, can_undo(tx, each)) for each in find_responses(tx, incident_id=number)],
            check=check,
            verdicts={verdict.trigger: verdict for verdict in check.verdicts} if check else {},
            deployments=[
                each for each in registry.deployments(tx, PAGE) if found.opened_at <= each.as_of <= until
            ],
        )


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
