"""The page that an alert leads to."""

from collections import defaultdict

from fastapi import APIRouter, HTTPException, Response

from caseward.monitoring.drift.aspects import FLOW
from caseward.pages import charts
from caseward.pages.paging import PAGE
from caseward.pages.views import accuracy_chart
from caseward.pages.visit import Reader
from caseward.steps.responding.undoing import can_undo
from caseward.store import checks, identifications, incidents, occurrences, recent, responses
from caseward.store.identifications import Ranking

MOST_CHARTS = 4
router = APIRouter()


@router.get("/{name}/incidents/{number}")
def incident(visit: Reader, number: int) -> Response:
    with visit.reading() as tx:
        if (found := incidents.find_incident(tx, number)) is None:
            raise HTTPException(404, f"{visit.process.name} has no incident {number}.")
        check, until = checks.latest_check(tx), found.closed_at or tx.clock
        moves = found.findings.get("moves", [])
        ranking = identifications.latest_ranking(tx, number)
        return visit.page(
            "incident",
            incident=found,
            details=recent.opening_details(tx, number),
            moves=moves,
            distributions=[
                (move, charts.distributions(**move["chart"])) for move in moves if move["kind"] not in FLOW
            ][:MOST_CHARTS],
            accuracy=accuracy_chart(tx) if found.kind == "accuracy" else None,
            ranking=ranking,
            scenario=recent.scenarios(tx).get(number),
            expectations=_expectations(ranking) if ranking else {},
            judged={each.scenario: each for each in occurrences.list_occurrences(tx, number)},
            responses=[(each, can_undo(tx, each)) for each in responses.list_responses(tx, number)],
            check=check,
            verdicts={verdict.trigger: verdict for verdict in check.verdicts} if check else {},
            deployments=[
                each for each in recent.deployments(tx, PAGE) if found.opened_at <= each["as_of"] <= until
            ],
        )


def _expectations(ranking: Ranking) -> dict[str, charts.Chart]:
    """A chart for each statistic that a scenario speaks of, the likeliest scenario's first."""
    by_subject: dict[str, dict] = defaultdict(dict)
    for entry in ranking.ranking:
        for expected in entry["expectations"]:
            by_subject[expected["subject"]][entry["name"]] = expected
    return {subject: charts.expectations(each, ranking.scenario) for subject, each in by_subject.items()}
