"""The page that an alert leads to."""

from fastapi import APIRouter, HTTPException, Response

from caseward.pages import charts
from caseward.pages.paging import PAGE
from caseward.pages.views import accuracy_chart
from caseward.pages.visit import Reader
from caseward.store import checks, incidents, recent

router = APIRouter()


@router.get("/{name}/incidents/{number}")
def incident(visit: Reader, number: int) -> Response:
    with visit.reading() as tx:
        if (found := incidents.find_incident(tx, number)) is None:
            raise HTTPException(404, f"{visit.process.name} has no incident {number}.")
        check, until = checks.latest_check(tx), found.closed_at or tx.clock
        moves = found.findings.get("moves", [])
        return visit.page(
            "incident",
            incident=found,
            details=recent.opening_details(tx, number),
            moves=[move | {"chart": charts.distributions(**move["chart"])} for move in moves],
            accuracy=accuracy_chart(tx) if found.kind == "accuracy" else None,
            check=check,
            verdicts={verdict.trigger: verdict for verdict in check.verdicts} if check else {},
            deployments=[
                each for each in recent.deployments(tx, PAGE) if found.opened_at <= each["as_of"] <= until
            ],
        )
